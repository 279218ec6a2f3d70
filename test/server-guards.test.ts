// What a server refuses, and what it keeps to itself. It runs in this process, so that its own table can be walked.
import { once } from 'node:events';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { OPTIONS } from '../src/choices/options.js';
import { Client } from '../src/client/index.js';
import { ROUTES, SOCKETS } from '../src/server/routes/routes.js';
import { until } from './support/cli.js';
import { gitServer, makeRepositories, TOKEN } from './support/git-server.js';
import { API_KEY } from './support/scratch.js';
import { fail, say, scriptedModel, sh } from './support/scripted-model.js';
import { SERVER_TOKEN, serverInProcess } from './support/server.js';

const BEARER = { authorization: `Bearer ${SERVER_TOKEN}` };
const SECRET = 'made-up-secret-91b7d3aa';
const STORED_KEY = 'made-up-stored-key-5e02';
/** People sign in through these. test/server-sign-in.test.ts walks them. */
const OPEN = ['providers', ':provider/start', 'oidc/callback', 'saml/callback', 'saml/metadata', 'finish'].map(
  (path) => `/auth/${path}`,
);

/** `fetch` would not send another Host. */
async function ask(url, path, { method = 'GET', headers = {}, body } = {}) {
  const [response] = await once(request(url + path, { method, headers, agent: false }).end(body), 'response');
  const answer = await text(response);
  const code = response.statusCode >= 400 && answer ? JSON.parse(answer).error?.code : undefined;
  return { status: response.statusCode, headers: response.headers, answer, code };
}

/** The status of the handshake. */
function knock(url, path, headers = {}) {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(url + path, { headers }).on('error', reject);
    socket.on('unexpected-response', (_, response) => resolve(response.resume().statusCode));
    socket.on('open', () => resolve(101)).on('open', () => socket.terminate());
  });
}

test('every route and socket is closed without the token, and to another Host or Origin', async () => {
  const { url, app, api, box } = await serverInProcess();
  const { id } = await api.create({ settings: { workspace: box.workspace } });
  const filled = (path) => path.replace(':id', id).replace(/:\w+|\*/g, 'x');
  const table = app.routes.filter(({ path }) => !['/health', '/ready', '/*', ...OPEN].includes(path));
  for (const { method, path } of ROUTES) {
    expect(table).toContainEqual(expect.objectContaining({ method: method.toUpperCase(), path: `/v1${path}` }));
  }
  const strangers = [{}, { authorization: `Bearer ${'x'.repeat(40)}` }, { cookie: `token=${SERVER_TOKEN}` }];
  const foreign = [
    { ...BEARER, host: 'rebound.example' },
    { ...BEARER, origin: 'http://other.example' },
    { ...BEARER, origin: 'http://127.0.0.1:1' },
    { ...BEARER, origin: 'null' },
  ];
  for (const route of table) {
    const method = route.method === 'ALL' ? 'OPTIONS' : route.method;
    const path = `${filled(route.path)}?token=${SERVER_TOKEN}`;
    const status = async (headers) => (await ask(url, path, { method, headers })).status;
    expect(await Promise.all([...strangers, ...foreign].map(status)), `${method} ${path}`).toEqual([
      ...strangers.map(() => 401),
      ...foreign.map(() => 403),
    ]);
  }
  expect(SOCKETS.length).toBeGreaterThan(1);
  for (const { path } of SOCKETS) {
    const at = `/v1${filled(path)}`;
    for (const headers of strangers) expect(await knock(url, `${at}?token=${SERVER_TOKEN}`, headers), at).toBe(401);
    for (const headers of foreign) expect(await knock(url, at, headers), at).toBe(403);
    expect([401, 403], at).not.toContain(await knock(url, at, { ...BEARER, origin: url }));
  }
  expect((await api.get(id)).status).toBe('idle');

  const health = await ask(url, '/health');
  expect(health.status).toBe(200);
  expect(health.headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
  const document = JSON.parse((await ask(url, '/v1/openapi.json', { headers: BEARER })).answer);
  expect(Object.values(document.paths).flatMap(Object.keys)).toHaveLength(ROUTES.length + 1);
  for (const [, name] of JSON.stringify(document).matchAll(/"\$ref":"([^"]*)"/g)) {
    expect(document.components.schemas).toHaveProperty([name.replace('#/components/schemas/', '')]);
  }
});

test('a sign-in link works once, its token outlives a restart, and signing out ends its streams', async () => {
  const first = await serverInProcess();
  const link = new URL((await first.client.signInLink()).url);
  const code = link.hash.replace('#code=', '');
  expect(link.origin + link.pathname + link.search).toBe(`${first.url}/`);
  await expect(new Client({ url: first.url, token: code }).info()).rejects.toMatchObject({ code: 'unauthorized' });
  const { token } = await Client.signIn({ url: first.url, code });
  await expect(Client.signIn({ url: first.url, code })).rejects.toMatchObject({ code: 'unauthorized' });
  await first.close();

  const { url, box } = await serverInProcess({ box: first.box });
  const client = new Client({ url, token });
  const heard = [];
  client.conversations.watchList({ onLive: () => heard.push('live'), onError: (error) => heard.push(error.code) });
  await until(() => heard.length > 0);
  await client.signOut();
  await until(() => heard.includes('unauthorized'));
  expect(box.sh(`grep -rlsF -D skip -e ${token} ${box.env.GLOVEBOX_HOME} || true`)).toBe('');
});

test('bodies and guesses are limited, and bad input gets a code', async () => {
  const { url, client } = await serverInProcess();
  const put = (body, more) =>
    ask(url, '/v1/settings/defaults', { method: 'PUT', headers: { ...BEARER, ...more }, body });
  expect((await put('', { 'content-length': 2 ** 20 + 1 })).code).toBe('too_large');
  expect((await put(' '.repeat(2 ** 20 + 1), { 'transfer-encoding': 'chunked' })).code).toBe('too_large');
  for (const body of ['{', '[]', '{"model":{}}', '{"modle":"x"}', '{"max-budget":"lots"}', '{"model":"what/x"}']) {
    expect((await put(body)).code, body).toBe('invalid_request');
  }
  expect((await put('\ufeff{"max-budget": 2}\r\n')).status).toBe(200);
  expect((await ask(url, '/v1/conversations?limit=0', { headers: BEARER })).code).toBe('invalid_request');
  expect((await ask(url, '/v1/server', { method: 'DELETE', headers: BEARER })).code).toBe('method_not_allowed');

  const guess = () => ask(url, '/v1/server', { headers: { authorization: 'Bearer guess' } });
  let guesses = 0;
  while (guesses < 2000 && (await guess()).code === 'unauthorized') guesses++;
  expect(guesses).toBeLessThan(2000);
  expect((await client.settings()).defaults).toEqual({ 'max-budget': 2 });
});

test("a request reaches no folder, variable, file or program of the host's", async () => {
  const server = await serverInProcess({ projects: 'project', env: { HOST_ONLY: SECRET } });
  const { api, client, box } = server;
  for (const folder of ['outside', 'project-next', 'project/shop']) mkdirSync(`${box.root}/${folder}`);
  symlinkSync(`${box.root}/outside`, box.path('link'));
  const outside = [`${box.root}/outside`, '../outside', '../project-next', 'link', 'link/new'];
  const refused = [
    ...outside.flatMap((path) => [{ workspace: path }, { volume: [`${path}:/data:ro`] }]),
    ...[{ sandbox: 'local' }, { sandbox: 'LOCAL' }, { env: ['HOST_ONLY'] }, { dockerfile: 'Dockerfile' }],
    { 'hosted-url': 'https://service.example' },
    ...[{ sandbox: 'kubernetes' }, { 'kube-namespace': 'other' }],
    ...[{ 'mcp-config': ['mcp.json'] }, { ssh: 'a@b' }, { runtime: 'x' }, { port: ['80'] }, { 'join-network': 'host' }],
    ...['/a.sif', './rootfs', 'a.sif', 'docker-archive:a.tar'].map((image) => ({ image })),
  ];
  for (const settings of refused) {
    await expect(api.create({ settings }), JSON.stringify(settings)).rejects.toMatchObject({ code: 'forbidden' });
    await expect(client.setDefaults(settings)).rejects.toMatchObject({ code: 'forbidden' });
  }
  for (const settings of [{ secret: ['HOST_ONLY'] }, { 'git-remote': ['http://127.0.0.1:1/a.git,token=HOST_ONLY'] }]) {
    await expect(api.create({ settings })).rejects.toThrow('HOST_ONLY is not stored');
  }
  const onHost = { command: 'true', sandbox: false };
  await expect(client.setMcpServer('a', onHost)).rejects.toMatchObject({ code: 'invalid_request' });
  const reading = { command: 'true', env: { A: ['$', '{HOST_ONLY}'].join('') } };
  await expect(client.setMcpServer('a', reading)).rejects.toThrow('HOST_ONLY is not stored');
  expect((await api.list()).conversations).toEqual([]);

  expect((await client.folders()).folders.map(({ name }) => name)).toEqual(['shop']);
  const { id } = await api.create({ settings: { workspace: 'shop' }, message: { text: 'Wait.' }, run: false });
  for (const workspace of outside) {
    const archive = new Blob(['x']);
    const calls = [client.folders(workspace), client.makeFolder(workspace), api.configure(id, { workspace })];
    calls.push(api.fork(id, { workspace }), api.replay(id, { workspace }), api.import(archive, { workspace }));
    const codes = (await Promise.allSettled(calls)).map(({ reason }) => reason?.code);
    expect(codes, workspace).toEqual(calls.map(() => 'forbidden'));
  }
  await expect(api.file(id, { path: '../x' })).rejects.toMatchObject({ code: 'invalid_request' });
  box.sh('mv shop moved; ln -s ../outside shop');
  await expect(api.run(id)).rejects.toMatchObject({ code: 'forbidden' });
  expect(readdirSync(`${box.root}/outside`)).toEqual([]);
  const offered = (await client.info()).flags.map(({ name }) => name);
  const takesHostThing = OPTIONS.filter(({ value }) => /FILE/.test(value)).map(({ name }) => name);
  expect(offered.filter((name) => takesHostThing.includes(name))).toEqual([]);
});

test('from its sandbox an agent reaches the API neither directly nor through the proxy', async () => {
  const tryBoth = () =>
    sh(`curl -sS --noproxy '*' ${server.url}/health; curl -s --noproxy '' -w '%{http_code}' ${server.url}/health`);
  const server = await serverInProcess({ turns: [tryBoth, say('Done.')] });
  await server.ended(await server.begin());
  expect(server.model.results[0]).toMatch(/Failed to connect.*loopback address.*403/s);
});

test('a key goes only to the address that it belongs to, and a mask is never stored in its place', async () => {
  const first = await serverInProcess({ env: { OPENAI_API_KEY: SECRET } });
  const [stored, other] = [await scriptedModel([]), await scriptedModel([fail(500, { message: 'Down.' })])];
  const account = { provider: 'openai', baseUrl: stored.url };
  await first.client.setKey({ ...account, key: STORED_KEY });
  await expect(first.client.setKey({ ...account, key: '••••••••' })).rejects.toThrow('mask');
  await first.client.setDefaults((await first.client.settings()).defaults);
  await first.close();

  const server = await serverInProcess({ box: first.box, env: { OPENAI_API_KEY: SECRET } });
  const keysAt = ({ requests }) => requests.map(({ headers }) => headers.authorization);
  expect((await server.client.settings()).keys).toEqual([account]);
  expect((await server.client.testModel({ model: 'openai/a', baseUrl: `${stored.url}/` })).ok).toBe(true);
  expect((await server.client.testModel({ model: 'openai/a', baseUrl: other.url })).ok).toBe(false);
  const blank = server.client.testModel({ model: 'openai/a', baseUrl: other.url, key: ' ' });
  await expect(blank).rejects.toThrow('blank');
  await server.ended(await server.begin());
  await server.ended(await server.begin({ 'base-url': other.url }));
  await server.client.testModel({ model: 'groq/a', baseUrl: stored.url });
  const down = await scriptedModel([fail(401, { message: 'No.' })]);
  const second = { 'fallback-model': 'openai/b', 'fallback-base-url': other.url };
  await server.client.setKey({ provider: 'openai', baseUrl: down.url, key: STORED_KEY });
  await server.ended(await server.begin({ 'base-url': down.url, ...second }));
  expect(keysAt(server.model)).toEqual([`Bearer ${API_KEY}`]);
  expect(keysAt(stored)).toEqual([`Bearer ${STORED_KEY}`, undefined]);
  expect(keysAt(other)).toEqual([undefined, undefined, undefined]);
});

test('no secret, key or token is in the log, a file view, an export, an error or the output, also after a restart', async () => {
  const turns = [sh('echo $DEPLOY > kept; env'), say('One.')];
  const first = await serverInProcess({ turns });
  await first.client.setSecret('DEPLOY', SECRET);
  const id = await first.begin({ secret: ['DEPLOY'] }, `Use ${SECRET}.`);
  await first.ended(id);
  await first.close();
  const echo = fail(401, { message: `Incorrect API key: ${STORED_KEY}` });
  const server = await serverInProcess({ box: first.box, turns: [sh('cat kept'), say('Two.'), echo] });
  const { api, client, model, box } = server;
  await api.configure(id, { 'base-url': model.url });
  await api.send(id, { text: 'Again.' });
  await server.ended(id);

  const said = (error) => error.message;
  const outputs = [
    ...[await server.events(id), await api.get(id), await api.list(), await client.settings(), await client.info()],
    ...[
      await api.file(id, { path: 'kept' }),
      await api.sides(id, { path: 'kept' }),
      await (await api.patch(id)).text(),
    ],
    gunzipSync(await (await api.export(id)).arrayBuffer()).toString(),
    await client.testModel({ model: 'openai/a', baseUrl: model.url, key: STORED_KEY }),
    await client.setKey({ provider: 'openai', key: `${STORED_KEY}\n\u00e9` }).catch(said),
    await client.setKey({ provider: 'openai', key: STORED_KEY, extra: 1 }).catch(said),
    ...(await Promise.all([SECRET, API_KEY, SERVER_TOKEN].map((value) => server.begin({ mode: value }).catch(said)))),
    ...[first.model, model].flatMap(({ requests }) => requests.map(({ raw }) => raw)),
    ...first.reports,
    ...server.reports,
  ];
  for (const value of [SECRET, STORED_KEY, API_KEY, SERVER_TOKEN]) expect(JSON.stringify(outputs)).not.toContain(value);
  expect(box.text('kept')).toBe(`${SECRET}\n`);
  expect(first.model.results[0]).toContain('DEPLOY=<secret:DEPLOY>');
  expect(first.model.results[0]).not.toMatch(/GLOVEBOX_TOKEN|LLM_API_KEY/);
  expect(model.results.at(-1)).toContain('<secret:DEPLOY>');
});

test('a clone runs under the network policy, and its token is in no file and no error', async () => {
  const { client, box } = await serverInProcess();
  makeRepositories(box, 'shop');
  const git = await gitServer(box);
  const url = `${git.url}/team/shop.git`;
  await client.setSecret('FORGE', TOKEN);
  await expect(client.clone({ url })).rejects.toMatchObject({ code: 'failed' });
  expect(git.requests).toEqual([]);
  const failure = await client.clone({ url, secret: 'FORGE', branch: 'none' }).catch((error) => error);
  expect([failure.code, failure.message.includes(TOKEN)]).toEqual(['failed', false]);
  const inUrl = await client.clone({ url: url.replace('//', `//a:${SECRET}@`) }).catch((error) => error);
  expect([inUrl.code, inUrl.message.includes(SECRET)]).toEqual(['invalid_request', false]);

  expect(await client.clone({ url, secret: 'FORGE' })).toEqual({ path: `${box.root}/shop` });
  expect(box.sh(`cd ../shop; cat README; git remote get-url origin; ! grep -r ${TOKEN} .`)).toBe(`hello\n${url}\n`);
  expect(box.sh('cd ../shop; git status --porcelain --branch')).toBe('## main...origin/main\n');
  await expect(client.clone({ url, secret: 'FORGE' })).rejects.toMatchObject({ code: 'conflict' });
  expect((await client.folders()).folders).toContainEqual({
    name: 'shop',
    path: `${box.root}/shop`,
    isRepository: true,
  });
});
