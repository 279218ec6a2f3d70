// Users and their tokens, what is stored for them, and an installation from before there were any.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { Client } from '../src/client/index.js';
// Here, so that the first test's time is not spent on loading it.
import '../src/server/server.js';
import { glovebox, start, until } from './support/cli.js';
import { scratch } from './support/scratch.js';
import { say, sh } from './support/scripted-model.js';
import { SERVER_TOKEN, serverInProcess } from './support/server.js';
import { outcome, stream, userOn } from './support/users.js';

const SECRET = 'made-up-secret-6c1f0b7e';
const KEY = 'made-up-stored-key-77d2';
const holders = (box, text) => box.sh(`grep -rlsF -D skip -e ${text} ${box.env.GLOVEBOX_HOME} || true`);

test('the command line adds, changes and removes users, and a running server follows at once', async () => {
  const server = await serverInProcess();
  const { box, url } = server;
  const token = (await glovebox(box, 'user', 'add', 'Ada@Example.com')).stdout.trim();
  const ada = new Client({ url, token });
  expect(await ada.team.me()).toMatchObject({ name: 'ada@example.com', role: 'member' });
  expect(holders(box, token)).toBe('');

  const asMember = await stream(server, { token }, '/stream');
  await glovebox(box, 'user', 'role', 'ada@example.com', 'viewer');
  await until(() => asMember.hasEnded);
  expect(await outcome(ada.makeFolder('shop'))).toBe('forbidden');
  expect((await glovebox(box, 'user', 'list')).stdout).toMatch(/ada@example.com +viewer/);

  const session = await Client.signIn({ url, code: token });
  const second = await ada.team.makeToken({ label: 'laptop', days: 1 });
  const [first] = (await ada.team.tokens()).filter(({ label }) => label === '');
  const inSession = await stream(server, session, '/stream');
  await glovebox(box, 'user', 'revoke', 'ada@example.com', first.id);
  await until(() => inSession.hasEnded);
  const works = (each) => outcome(new Client({ url, token: each.token }).team.me());
  expect(await Promise.all([{ token }, session, second].map(works))).toEqual(['unauthorized', 'unauthorized', 'ok']);

  await server.client.team.removeUser('ada@example.com');
  await server.client.team.addUser({ name: 'ada@example.com' });
  expect(await works(second)).toBe('unauthorized');
  for (const name of ['operator', '../x', '*', 'a/b', 'Ada@example.com', '\u212aim']) {
    expect(await outcome(server.client.team.addUser({ name })), name).toMatch(/invalid_request|conflict/);
  }
  const { entries } = await server.client.team.audit({ user: 'operator' });
  const actions = ['addUser', 'setRole', 'revokeToken', 'removeUser', 'addUser'];
  expect(entries.map(({ action }) => action).reverse()).toEqual(actions);
  const page = await server.client.team.audit({ user: 'operator', limit: 3 });
  const rest = await server.client.team.audit({ user: 'operator', cursor: page.next });
  expect([...page.entries, ...rest.entries]).toEqual(entries);
});

test('an identity provider signs a user in once, on any server of the store, and never as somebody else', async () => {
  const one = await serverInProcess();
  const other = await serverInProcess({ box: one.box });
  const vouch = (more) => one.service.access.vouchedLink('', { name: 'ada', provider: 'oidc', subject: '1', ...more });
  const code = (await vouch({ role: 'admin' })).url.split('=')[1];
  const tries = await Promise.allSettled([one, other].map(({ url }) => Client.signIn({ url, code })));
  const sessions = tries.flatMap(({ value }) => value ?? []);
  expect(sessions).toHaveLength(1);
  const { team } = new Client({ url: other.url, token: sessions[0].token });
  expect((await team.audit({ user: 'ada' })).entries.map(({ action }) => action)).toEqual(['signIn', 'vouch']);
  await vouch({ role: 'viewer' });
  expect((await team.me()).role).toBe('viewer');
  await expect(vouch({ role: 'admin', subject: '2' })).rejects.toThrow('another account');
  await expect(vouch({ role: 'admin', name: 'Operator' })).rejects.toThrow('own token');
  await one.client.team.removeUser('ada');
  await expect(vouch({ role: 'admin' })).rejects.toThrow('was removed');
});

test('the files of an earlier release are taken in once, and their secrets are no longer in the clear', async () => {
  const box = scratch();
  const session = 'made-up-session-token';
  const hash = createHash('sha256').update(`${SERVER_TOKEN}\n${session}`).digest('hex');
  const keys = [{ provider: 'openai', key: KEY }];
  const belongings = { keys: [], secrets: { A: SECRET }, tools: [], instructions: '', mcpServers: {}, subagents: [] };
  const files = Object.entries({
    'server/sessions.json': { [hash]: Date.now() + 3_600_000 },
    'server/settings.json': { defaults: { deny: ['rm'] }, keys, secrets: { A: SECRET }, mcpServers: {}, skills: {} },
    'sandboxes/0123456789ab/belongings.json': belongings,
  }).map(([name, value]) => [`${box.env.GLOVEBOX_HOME}/${name}`, JSON.stringify(value)]);
  for (const [path, text] of files) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, text);
  }
  await (await serverInProcess({ box })).close();
  expect(files.filter(([path]) => existsSync(path))).toEqual([]);
  expect(holders(box, SECRET) + holders(box, KEY)).toBe('');

  const { url, service } = await serverInProcess({ box });
  expect((await new Client({ url, token: session }).settings()).defaults).toEqual({ deny: ['rm'] });
  expect((await service.desks.of()).vault.contents).toMatchObject({ keys, secrets: { A: SECRET } });
  expect(await service.desks.belongings.of('0123456789ab')).toEqual(belongings);
});

test('the key is rotated under a running server, from a file or a variable, and a wrong one is refused', async () => {
  const server = await serverInProcess();
  const { box } = server;
  const file = `${box.env.GLOVEBOX_HOME}/server/secret-key`;
  const secretsAt = async ({ service }) => (await service.desks.of()).vault.secrets;
  await server.client.setSecret('A', SECRET);
  const old = readFileSync(file, 'utf8');
  expect((await glovebox(box, 'rotate-key')).stdout).toContain('Encrypted 1 record ');
  expect(await secretsAt(server)).toEqual({ A: SECRET });
  await server.client.setSecret('B', KEY);
  await server.close();

  const fresh = readFileSync(file, 'utf8').replace(old, '').trim();
  rmSync(file);
  const withKey = (key) => serverInProcess({ box, env: { GLOVEBOX_SECRET_KEY: key } });
  await expect(withKey(old)).rejects.toThrow('not in GLOVEBOX_SECRET_KEY');
  await expect(withKey('short')).rejects.toThrow('at least 32');
  const next = 'made-up-encryption-key-0123456789abcdef';
  await start(box, ['rotate-key'], { env: { GLOVEBOX_SECRET_KEY: `${next},${fresh}` } }).done;
  writeFileSync(`${box.home}/key`, `\ufeff${next} \r\n\r\n`);
  const last = await serverInProcess({ box, env: { GLOVEBOX_SECRET_KEY_FILE: `${box.home}/key` } });
  expect(await secretsAt(last)).toEqual({ A: SECRET, B: KEY });
});

test("a secret reaches only its owner's conversations and automations, and those it is shared with", async () => {
  const server = await serverInProcess({ turns: [sh('echo $DEPLOY > kept'), say('Kept.'), sh('echo $DEPLOY > kept')] });
  const [alice, bob] = [await userOn(server, 'alice'), await userOn(server, 'bob')];
  const kept = ({ folder }) => readFileSync(`${folder}/workspace/kept`, 'utf8').trim();
  await server.client.setSecret('ADMINS', KEY);
  await server.client.setMcpServer('tool', { command: 'true', env: { A: ['$', '{ADMINS}'].join('') } });
  await alice.client.setSecret('DEPLOY', SECRET);
  for (const name of ['DEPLOY', 'ADMINS']) await expect(bob.run({ secret: [name] })).rejects.toThrow('not stored');

  await alice.team.share({ secret: 'DEPLOY' }, [{ user: 'bob', level: 'read' }]);
  expect((await bob.client.settings()).sharedSecrets).toEqual([{ owner: 'alice', name: 'DEPLOY' }]);
  const { id, settings } = await bob.run({ secret: ['DEPLOY'] });
  expect([kept(bob), settings.mcp]).toEqual([SECRET, undefined]);
  await alice.client.setSecret('DEPLOY', null);
  await alice.client.setSecret('DEPLOY', `${SECRET}-2`);
  await expect(bob.api.run(id)).rejects.toThrow('not stored');

  await alice.client.automations.create(
    'name: nightly\ntask: Go.\non: manual\nsecret: [DEPLOY]\nworkspace: workspace\nmode: mount\n',
  );
  await server.client.automations.run('nightly');
  const { conversation, status } = await until(async () =>
    (await alice.client.automations.history('nightly')).runs.find(({ ended }) => ended),
  );
  expect([status, kept(alice)]).toEqual(['finished', `${SECRET}-2`]);
  expect((await alice.team.sharing({ conversation })).owner).toBe('alice');
  expect((await glovebox(server.box, 'automation', 'run', 'nightly')).stderr).toContain('only a server runs it');
  expect(JSON.stringify(await server.client.team.audit())).not.toContain(SECRET);
});

test('a token that expires makes none that outlasts it, also by way of a session', async () => {
  const server = await serverInProcess();
  const { url, client } = server;
  await client.team.addUser({ name: 'ada' });
  const { token, expires } = await client.team.makeToken({ days: 2 }, 'ada');
  for (const each of [{ token }, await Client.signIn({ url, code: token })]) {
    const { team } = new Client({ url, token: each.token });
    const made = [await team.makeToken(), await team.makeToken({ days: 3 }), await team.makeToken({ days: 1 })];
    expect(made.map((one) => Math.sign(Date.parse(one.expires) - Date.parse(expires)))).toEqual([0, 0, -1]);
  }
});

test("the secret of an MCP server is in no file, and nobody's shared secret takes the place of another's", async () => {
  const server = await serverInProcess();
  const [alice, bob, eve] = await Promise.all(['alice', 'bob', 'eve'].map((name) => userOn(server, name)));
  const lend = async ({ client, team }, name, value) => {
    await client.setSecret(name, value);
    await team.share({ secret: name }, [{ user: 'bob', level: 'read' }]);
  };
  await lend(alice, 'DEPLOY', SECRET);
  await bob.client.setMcpServer('tool', { command: 'true', env: { A: ['$', '{DEPLOY}'].join('') } });
  expect((await bob.api.create({})).settings.mcp.servers).toEqual(['tool']);
  expect(holders(server.box, SECRET)).toBe('');

  await lend(eve, 'DEPLOY', KEY);
  await expect(bob.api.create({ settings: { secret: ['DEPLOY'] } })).rejects.toThrow('not stored');

  // More than can be masked at once.
  const secrets = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`MANY_${index}`, `${KEY}-${index}`]));
  await (await server.service.desks.of('bob')).vault.change(() => ({ secrets }));
  await lend(eve, 'ONE_MORE', SECRET);
  expect((await server.service.desks.of('bob')).vault.masks.mask(`${KEY}-7`)).toBe('<secret:MANY_7>');
});
