// What goes wrong before there is a machine to talk to. The rest is in test/integration/hosted.test.ts.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { glovebox, modelFlags, start, until } from '../../../../test/support/cli.js';
import { listen } from '../../../../test/support/loopback.js';
import { openSandbox } from '../../../../test/support/sandbox.js';
import { scratch } from '../../../../test/support/scratch.js';
import { say, scriptedModel } from '../../../../test/support/scripted-model.js';
import { NO_SECRETS } from '../../secrets.js';
import { checkSandbox, DEFAULT_SANDBOX, type SandboxOptions } from '../../settings.js';
import { hosted } from './hosted.js';

const KEY = 'made-up-service-key';
const hostedUrl = 'https://service.example';

/** A sandbox whose service answers each call with the status and body that `answer` gives. */
async function sandboxAt(answer: (route: string) => [number, unknown], { settings = {}, env = {}, secrets = {} } = {}) {
  const routes: string[] = [];
  const { url } = await listen((request: IncomingMessage, _body: string, response: ServerResponse) => {
    const route = `${request.method} ${request.url?.replace(/glovebox-.*/, 'ID')}`;
    const [status, body] = answer(route);
    routes.push(route);
    response.writeHead(status, { location: '/elsewhere' }).end(JSON.stringify(body));
  });
  const box = scratch();
  Object.assign(box.env, { GLOVEBOX_HOSTED_API_KEY: KEY }, env);
  const privateFolder = join(box.env.GLOVEBOX_HOME, 'sandboxes', 'test');
  const place = { settings: DEFAULT_SANDBOX, privateFolder, hostEnv: box.env };
  const sandbox = openSandbox(box, {
    backend: hosted(),
    privateFolder,
    settings: { name: 'hosted', hostedUrl: `${url}/base`, ...settings },
    secrets: { ...NO_SECRETS, variables: secrets },
  });
  return { sandbox, routes, destroy: () => hosted().destroy(place) };
}

test.for<[object, RegExp]>([
  [{}, /needs a service/],
  [{ hostedUrl: 'http://service.example' }, /must be https/],
  [{ hostedUrl: `https://me:${KEY}@service.example` }, /^(?!.*made-up).*no user, password/],
  [{ hostedUrl: `${hostedUrl}?key=${KEY}` }, /^(?!.*made-up).*or query/],
  [{ hostedUrl, hostedApi: 'other' }, /runtime or cloud/],
  [{ hostedUrl, hostedSize: 3 }, /1, 2, 4 or 8/],
  [{ hostedUrl, hostedApi: 'cloud', hostedSize: 2 }, /takes no size/],
  [{ hostedUrl, packages: ['jq'] }, /no use for `packages`/],
  [{ hostedUrl, name: 'docker' }, /no use for `hostedUrl`/],
])('the settings %j are refused', ([given, cause]) => {
  const options: SandboxOptions = { name: 'hosted', ...given };
  expect(() => checkSandbox(options, DEFAULT_SANDBOX, '/shop', {})).toThrow(cause);
});

test.for<[object, RegExp]>([
  [{ env: { GLOVEBOX_HOSTED_API_KEY: ' ' } }, /Set GLOVEBOX_HOSTED_API_KEY/],
  [{ env: { SAME: KEY }, settings: { forwardEnv: ['SAME'] } }, /SAME would carry it in/],
  [{ secrets: { HEADER: `Bearer ${KEY}` } }, /HEADER would carry it in/],
])('with %j nothing is rented', async ([options, cause]) => {
  const { sandbox, routes } = await sandboxAt(() => [200, {}], options);
  await expect(sandbox.start()).rejects.toThrow(cause);
  expect(routes).toEqual([]);
});

test('a refused key is not repeated, and nothing is said to be billed', async () => {
  const { sandbox } = await sandboxAt(() => [401, { detail: `${KEY} is wrong`, session_api_key: 'made-up-too' }]);
  await expect(sandbox.start()).rejects.toThrow(/^(?!.*made-up).*401.*<key> is wrong.*Check GLOVEBOX_HOSTED_API_KEY/s);
  expect(sandbox.events.filter(({ type }: { type: string }) => type === 'warning')).toEqual([]);
});

test('a redirect is not followed', async () => {
  const { sandbox, routes } = await sandboxAt(() => [307, {}], { settings: { hostedApi: 'cloud' } });
  await expect(sandbox.start()).rejects.toThrow(/with 307/);
  expect(routes).toEqual(['POST /base/api/v1/sandboxes']);
});

test.for<[object, RegExp]>([
  [{ pod_status: 'CrashLoopBackOff' }, /could not start.*crashloopbackoff/],
  [{ pod_status: 'ready', url: 'file:///machine', session_api_key: 'key' }, /no https address/],
  [{ pod_status: 'ready', url: 'https://machine.invalid' }, /anyone could use it/],
])('after an outage, a machine that is %j is given back', async ([state, cause]) => {
  let looks = 0;
  const { sandbox, routes } = await sandboxAt((route) =>
    route.startsWith('GET') && looks++ === 0 ? [503, {}] : [200, { runtime_id: 'one', status: 'running', ...state }],
  );
  await expect(sandbox.start()).rejects.toThrow(cause);
  expect([routes[0], routes.at(-1)]).toEqual(['POST /base/start', 'POST /base/stop']);
});

test('a machine that is still starting when we are stopped is given back', async () => {
  const { sandbox, routes } = await sandboxAt(
    (route) => {
      if (route.startsWith('GET')) void sandbox.stop();
      return [200, route.startsWith('GET') ? [{ status: 'STARTING' }] : { id: 'one' }];
    },
    { settings: { hostedApi: 'cloud' } },
  );
  await expect(sandbox.start()).rejects.toThrow(/was stopped/);
  expect(routes.at(-1)).toBe('DELETE /base/api/v1/sandboxes/one?sandbox_id=one');
});

test('a service that fails once is asked again to take a machine back', async () => {
  let deletions = 0;
  const { sandbox } = await sandboxAt(
    (route) => {
      if (route.startsWith('DELETE')) return [++deletions === 1 ? 502 : 200, {}];
      return [200, route.startsWith('GET') ? [{ status: 'ERROR' }] : { id: 'one' }];
    },
    { settings: { hostedApi: 'cloud' } },
  );
  await expect(sandbox.start()).rejects.toThrow(/could not start/);
  expect(deletions).toBe(2);
});

test('a machine that comes up after its request timed out is told of, and ended by a delete', async () => {
  let isUp = false;
  const { sandbox, routes, destroy } = await sandboxAt((route) => {
    if (route === 'POST /base/start') return [504, {}];
    return isUp ? [200, { runtime_id: 'one', status: 'running' }] : [404, {}];
  });
  await expect(sandbox.start()).rejects.toThrow(/504.*may start all the same.*delete it/s);
  isUp = true;
  await destroy();
  expect(routes.at(-1)).toBe('POST /base/stop');
});

test('a service that was never reached is not said to bill, and does not hold up a delete', async () => {
  const { url } = await listen(() => {});
  const { sandbox, destroy } = await sandboxAt(() => [200, {}], {
    settings: { hostedUrl: url.replace('http:', 'https:') },
  });
  await expect(sandbox.start()).rejects.toThrow(/did not answer.*Check the address and the network\.$/s);
  expect(sandbox.events.filter(({ type }: { type: string }) => type === 'warning')).toEqual([]);
  await destroy();
});

/** A run that is killed while its machine starts. `deletions` counts the times that the machine is given back. */
async function killedWhileRenting() {
  const heard: (string | undefined)[] = [];
  const { url } = await listen((request: IncomingMessage, _body: string, response: ServerResponse) => {
    heard.push(request.method);
    response.end(JSON.stringify(request.method === 'GET' ? [{ status: 'STARTING' }] : { id: 'one' }));
  });
  const box = scratch();
  Object.assign(box.env, { GLOVEBOX_HOSTED_API_KEY: KEY });
  const flags = ['--sandbox', 'hosted', '--hosted-url', url, '--hosted-api', 'cloud'];
  const model = await scriptedModel([say('Done.')]);
  const { child, output, done } = start(box, ['run', 'Go.', '--json', ...modelFlags(model), ...flags]);
  await until(() => heard.includes('GET') && output.stdout.includes('run_started'));
  const deletions = () => heard.filter((method) => method === 'DELETE').length;
  await glovebox(box, 'gc');
  expect(deletions(), 'a live run keeps its machine').toBe(0);
  child.kill('SIGKILL');
  await done;
  return { box, deletions, id: JSON.parse(output.stdout.split('\n')[0]).conversation };
}

test('after a kill, a resume with another sandbox gives the machine back', async () => {
  const { box, deletions, id } = await killedWhileRenting();
  const { stdout, code } = await glovebox(box, 'resume', id, '--json', '--sandbox', 'bubblewrap');
  expect([code, deletions(), stdout.includes('billed')]).toEqual([0, 1, false]);
});

test('without the key it warns of the machine, and gc gives that back however recent it is', async () => {
  const { box, deletions, id } = await killedWhileRenting();
  const args = ['resume', id, '--json', '--sandbox', 'bubblewrap'];
  const { stdout, stderr } = await start(box, args, { env: { GLOVEBOX_HOSTED_API_KEY: '' } }).done;
  expect(stdout, stderr).toMatch(/The machine one at .* billed.*--hosted-api cloud.*glovebox delete \w+ --force/);
  expect((await glovebox(box, 'gc', '--dry-run')).stdout).toMatch(/machine one at .* left running/);
  expect(deletions()).toBe(0);
  await glovebox(box, 'gc');
  await glovebox(box, 'gc');
  expect(deletions()).toBe(1);
});
