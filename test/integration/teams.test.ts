// A team as docs/teams.md sets one up, with the built command line and server, on each database.
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../../src/client/index.js';
import { start, until } from '../support/cli.js';
import { startPostgres } from '../support/postgres.js';
import { scratch } from '../support/scratch.js';
import { say, sh } from '../support/scripted-model.js';
import { startServer } from '../support/server.js';
import { outcome, stream } from '../support/users.js';

const MANUAL = readFileSync(new URL('../../docs/teams.md', import.meta.url), 'utf8');
const SECRET = 'made-up-secret-6c1f0b7e';
const TASK = { text: 'Do the task.' };

async function postgresEnvironment(skip) {
  const postgres = await startPostgres(skip);
  onTestFinished(() => postgres.close());
  return { GLOVEBOX_DATABASE_URL: await postgres.newDatabase() };
}

test.for(['SQLite', 'PostgreSQL'])(
  'roles, shares, the policy and quotas hold on %s',
  async (database, { skip }) => {
    const env = database === 'PostgreSQL' ? await postgresEnvironment(skip) : {};
    const box = scratch();
    const usage = { prompt_tokens: 100_000, completion_tokens: 0 };
    const never = () => new Promise(() => {});
    const server = await startServer([sh('echo $DEPLOY | wc -c > notes'), { ...say('Done.'), usage }, never], {
      box,
      env,
    });
    const { url } = server;
    const command = (args, more = {}) => start(box, args, { env: { ...env, ...more } }).done;
    const printed = async (...args) => (await command(args)).stdout;
    async function person(name, role) {
      const token = (await printed('user', 'add', name, '--role', role)).trim();
      const client = new Client({ url, token });
      return { token, client, team: client.team, api: client.conversations };
    }
    const [ada, bob, vera] = await Promise.all([
      person('ada', 'member'),
      person('bob', 'member'),
      person('vera', 'viewer'),
    ]);

    const file = `${box.home}/policy.yaml`;
    writeFileSync(file, `\ufeff${/```yaml\n([^`]*)```/.exec(MANUAL)[1].replaceAll('\n', '\r\n')}`);
    expect(await printed('policy', file)).toContain('network: allowlist');
    writeFileSync(file, 'quotas:\n  dollarsPerWeek: 5\n');
    expect((await command(['policy', file])).stderr).toMatch(/line 2: quotas: .*dollarsPerWeek/);
    expect((await ada.team.me()).quotas).toEqual({ conversationsPerDay: 50, concurrentRuns: 3, dollarsPerMonth: 500 });
    for (const settings of [{ model: 'openai/o3' }, { network: 'public' }, { workspace: box.workspace }]) {
      expect(await outcome(ada.api.create({ settings })), JSON.stringify(settings)).toBe('forbidden');
    }

    await ada.client.setSecret('DEPLOY', SECRET);
    const workspace = `${box.root}/glovebox-users/ada/workspace`;
    const flags = ['--secret', 'DEPLOY', '--workspace', workspace, '--server', url];
    const run = await command(['run', TASK.text, ...flags], { GLOVEBOX_TOKEN: ada.token });
    expect(run.stdout + run.stderr).toContain('Done.');
    const [{ id }] = (await ada.api.list()).conversations;
    expect(readFileSync(`${workspace}/notes`, 'utf8')).toBe(`${SECRET.length + 1}\n`);
    for (const { api } of [bob, vera]) {
      expect([await outcome(api.get(id)), (await api.list()).conversations]).toEqual(['not_found', []]);
    }
    await ada.team.share({ conversation: id }, [{ user: '*', level: 'read' }]);
    for (const { api } of [bob, vera]) {
      expect([await outcome(api.send(id, TASK)), (await api.list()).conversations.length]).toEqual(['forbidden', 1]);
    }
    const watching = await stream(server, vera, `/conversations/${id}/stream`);
    await printed('user', 'remove', 'vera');
    await until(() => watching.hasEnded);
    expect(await outcome(vera.api.get(id))).toBe('unauthorized');

    // A month may end while this runs, so nothing here counts on what was used earlier in it.
    const days = ['--from', new Date(Date.now() - 86_400_000).toISOString().slice(0, 10)];
    await until(async () =>
      (await printed('usage', ...days, '--user', 'Ada')).match(/ada +openai\/gpt-4o +2 .*\$0\.25/),
    );
    await server.client.team.setPolicy({ quotas: { concurrentRuns: 1 }, userQuotas: { ada: { dollarsPerDay: 0 } } });
    expect(await outcome(ada.api.send(id, TASK))).toBe('over_quota');
    const waiting = await Promise.all([1, 2].map(() => bob.api.create({ message: TASK, run: false })));
    const runs = await Promise.all(waiting.map((each) => outcome(bob.api.run(each.id))));
    expect(runs.toSorted()).toEqual(['ok', 'over_quota']);
    await until(() => server.model.requests.length === 3);
    await server.client.team.setRole('bob', 'viewer');
    expect((await server.ended(waiting[runs.indexOf('ok')].id)).status).toBe('interrupted');

    const entries = (await printed('audit', '--user', 'ada', '--json')).trim().split('\n');
    expect(entries.map((line) => JSON.parse(line).action)).toEqual(['share', 'setSecret']);
    expect(box.sh(`grep -rlsF -D skip -e ${SECRET} ${box.env.GLOVEBOX_HOME} || true`)).toBe('');
  },
  180_000,
);
