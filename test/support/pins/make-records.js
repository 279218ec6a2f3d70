// A server's records: people, tokens, secrets, automations and their runs. Nothing is left due, since a server that
// opens the fixture would act on it. So what lives only during a run is kept as it was written, beside the store.
import { expect, vi } from 'vitest';
import { CodeActAgent, Model, runIssue } from '../../../src/index.js';
import { SqliteRecords } from '../../../src/store/sqlite-records.js';
import { deliver, endedRuns, fileOf, HOOK_SECRET, listener, ON_HOOK } from '../automations.js';
import { until } from '../cli.js';
import { startForge } from '../forges.js';
import { scriptedOidcProvider } from '../identity/oidc.js';
import { GROUPS, PUBLIC_URL, visitor } from '../identity/visitor.js';
import { scriptedModel } from '../scripted-model.js';
import { serverInProcess } from '../server.js';
import { CHECK, finish, mend, SHOP } from '../shop-repository.js';
import { userOn } from '../users.js';
import { shownBy } from './stored.js';

/** Gives each record that was ever written, and what the server showed at the end. */
export async function makeRecords(box) {
  const writes = vi.spyOn(SqliteRecords.prototype, 'write');
  const [forge, provider] = [await startForge('github'), await scriptedOidcProvider()];
  const env = { ...forge.env, ...provider.env, ...GROUPS };
  const server = await serverInProcess({ box, env, publicUrl: PUBLIC_URL });
  const { client } = server;

  await client.team.setPolicy({ network: 'public', quotas: { concurrentRuns: 2, dollarsPerDay: 5 } });
  const member = await userOn(server, 'member-one');
  await member.team.revokeToken((await member.team.makeToken({ label: 'revoked' })).id);
  await member.run();
  const shared = await server.begin();
  await server.ended(shared);
  await client.team.share({ conversation: shared }, [{ user: member.name, level: 'read' }]);
  await visitor('oidc', [server]).signIn((url) => provider.answer(url, { email: 'two@example.com', groups: ['dev'] }));

  await client.setSecret('HOOK_SECRET', HOOK_SECRET);
  await client.setKey({ provider: 'anthropic', key: 'made-up-key-5d20c8a1' });
  await client.setSkill('brief', { text: '---\nname: brief\ndescription: Be brief.\n---\nSay little.\n' });
  const told = await listener();
  await client.automations.create(fileOf(`notify: ${told.url}`, ON_HOOK));
  await deliver(server.url, 'job');
  await endedRuns(client, 'job');
  await until(() => told.received.length > 0);
  await client.automations.create(fileOf('', "{ schedule: '0 3 * * *', timezone: Europe/Berlin }", 'nightly'));
  await client.automations.pause('nightly');
  await client.setMcpServer('notes', { command: 'made-up-server', env: { NOTES_TOKEN: '${HOOK_SECRET}' } });
  await hearForge(server, forge, writes);
  await publish(box, forge);

  const today = new Date().toISOString().slice(0, 10);
  const asked = { token: member.token, shared, month: { from: `${today.slice(0, 8)}01`, to: today } };
  const shown = await shownBy(server, asked);
  expect(await server.service.home.store.records.list('automation-notice', { limit: 1 })).toEqual([]);
  await server.close();
  await forge.stop();
  const written = writes.mock.calls.flatMap(([changes]) => changes).filter(({ json }) => json !== null);
  return { records: written.map(({ kind, key, json }) => ({ kind, key, json })), server: { asked, shown } };
}

/** The automation goes again, since it would ask a forge that is no longer there. */
async function hearForge({ client, url, service }, forge, writes) {
  await service.automations.engine.close();
  const repository = await forge.createRepository();
  const on = '{ label: glovebox, webhook: { secret: HOOK_SECRET } }';
  await client.automations.create(`name: fix\non: ${on}\ntask: Fix it.\nrepository: ${repository.url}\n`);
  await repository.addWebhook(`${url}/hooks/fix`, HOOK_SECRET);
  await repository.label(await repository.openIssue({ title: 'One' }), 'glovebox');
  await repository.delivered();
  expect(writes.mock.calls.flat(2).map(({ kind }) => kind)).toContain('automation-webhook');
  for (const { id } of (await client.automations.history('fix')).runs) await client.automations.cancel('fix', id);
  await client.automations.remove('fix');
}

async function publish(box, forge) {
  const env = { ...box.env, ...forge.env };
  const issue = await (await forge.createRepository(SHOP)).openIssue({ title: 'The total is wrong' });
  const { url } = await scriptedModel([mend, finish()]);
  const agent = new CodeActAgent({ model: new Model('openai/gpt-4o', { baseUrl: url, env }) });
  expect((await runIssue({ issue: issue.url, agent, verify: CHECK, env })).published.kind).toBe('opened');
}
