// The hosted back end, through OpenHands' real agent server. Only the renting is a stand-in.
// With GLOVEBOX_MATRIX, conformance.test.ts runs on it too.
import { randomBytes } from 'node:crypto';
import { readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { glovebox, modelFlags, runScript, start } from '../support/cli.js';
import { markedSleep, sceneOn } from '../support/conformance.js';
import { SERVICE_KEY, SESSION_KEY, startHosted, whyNoAgentServer } from '../support/hosted.js';
import { listen } from '../support/loopback.js';
import { installOpenHands, OFFLINE } from '../support/openhands.js';
import { run } from '../support/programs.js';
import { scriptedModel, sh } from '../support/scripted-model.js';

const GIT_INIT = 'git init -q; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm first';
const missing = whyNoAgentServer();
let service: Awaited<ReturnType<typeof startHosted>>;

beforeAll(async () => {
  if (missing && process.env.CI) throw new Error(missing);
  if (!missing) service = await startHosted();
});
beforeEach(({ skip }) => {
  skip(Boolean(missing), missing);
  service.rentals.length = 0;
});
afterAll(() => service?.stop());

const flags = () => ['--json', '--sandbox', 'hosted', '--hosted-url', service.secureUrl];
const statuses = () => service.rentals.map(({ status }) => status);
const until = (condition: () => boolean) => vi.waitUntil(condition, { timeout: 300_000, interval: 100 });
const texts = (events: { text?: string }[]) => events.map(({ text }) => text ?? '').join('\n');

test('a run rents a machine and pauses it, a resume wakes it, gc ends it, and no key goes astray', async () => {
  const { box } = sceneOn(service);
  box.sh(GIT_INIT);
  const spy = sh('cat /proc/[0-9]*/environ | tr "\\0" "\\n"; ls /workspace');
  const first = await runScript(box, [sh('echo two > a.txt; git commit -qam second; echo kept > ~/note'), spy], {
    args: [...flags(), '--hosted-size', '2', '--image', 'registry.example/server:1'],
  });
  expect(box.sh('git log -1 --format=%s; cat a.txt')).toBe('second\ntwo\n');
  expect(first.model.results[1]).toMatch(/HTTPS_PROXY=.*No such file/s);
  expect(service.rentals).toMatchObject([
    { status: 'paused', request: { image: 'registry.example/server:1', resource_factor: 2 } },
  ]);

  const model = await scriptedModel([sh('cat ~/note')]);
  expect((await glovebox(box, 'resume', first.id(), 'Go on.', ...modelFlags(model))).code).toBe(0);
  expect([model.results.at(-1), statuses()]).toEqual([expect.stringContaining('kept'), ['paused']]);

  const keys = new RegExp(`${SERVICE_KEY}|${SESSION_KEY}`);
  const requestLines = service.heard().match(/(GET|POST|DELETE) \S+ HTTP/g);
  expect(requestLines).toContain('GET /sockets/bash-events HTTP');
  expect([first.stdout, first.stderr, requestLines, service.calls].join()).not.toMatch(keys);
  expect(service.heard()).not.toContain(SERVICE_KEY);
  expect(box.sh(`grep -rlE '${keys.source}' "$GLOVEBOX_HOME" ${service.disk}/workspace || true`)).toBe('');
  // The server's record of our commands has been cleared.
  expect(box.sh(`cd ${service.disk}/workspace/bash_events; grep -rl mkfifo . || true`)).toBe('');

  expect((await glovebox(box, 'gc', '--idle', '0')).code).toBe(0);
  expect(statuses()).toEqual(['stopped']);
});

test('after a kill, delete pauses the machine and spares the work there, and a resume wakes the same one', async () => {
  const { box } = sceneOn(service);
  const sleep = markedSleep();
  const model = await scriptedModel([sh(`echo kept > made; ${sleep.command} sleep 600`)]);
  const { child, output, done } = start(box, ['run', 'Work.', ...modelFlags(model), ...flags()]);
  await until(() => sleep.isRunning() || child.exitCode !== null);
  expect(child.exitCode, output.stderr).toBeNull();
  child.kill('SIGKILL');
  await done;
  expect(await glovebox(box, 'delete', output.id())).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Resume it'),
  });
  expect([box.has('made'), statuses()]).toEqual([false, ['paused']]);

  expect((await glovebox(box, 'resume', output.id(), ...modelFlags(await scriptedModel([])))).code).toBe(0);
  expect([box.text('made'), statuses()]).toEqual(['kept\n', ['paused']]);
  await until(() => !sleep.isRunning());
  expect((await glovebox(box, 'delete', output.id())).code).toBe(0);
  expect(statuses()).toEqual(['stopped']);
});

test('in the cloud: large files travel, the network policy holds, and a stop deletes the machine', async () => {
  const { box, open } = sceneOn(service);
  const bytes = randomBytes(1_500_000);
  writeFileSync(box.path('large'), bytes);
  const [named, other] = [await listen(greet), await listen(greet)];
  const network = { allowHosts: [`127.0.0.1:${named.port}`] };
  const sandbox = await open({ settings: { hostedApi: 'cloud' }, network });
  const fetched = await sandbox.sh(`cp large copy; curl -sf ${named.url}; curl -sf --noproxy '' ${other.url} || true`);
  await sandbox.stop();
  expect([fetched, box.bytes('copy').equals(bytes), statuses()]).toEqual(['hello', true, ['stopped']]);

  await sandbox.start();
  expect(statuses()).toEqual(['stopped', 'running']);
  expect(texts(sandbox.events)).toContain('on a new machine');
});

function greet(_request: unknown, _body: string, response: { end(text: string): void }): void {
  response.end('hello');
}

test('when the service pauses a machine under us, it is woken and the changes come back', async () => {
  const { box, open } = sceneOn(service);
  const sandbox = await open();
  await sandbox.sh('echo kept > made');
  const waiting = sandbox.sh('sleep 600');
  service.rentals[0].become('paused');
  await expect(waiting).rejects.toThrow(/lost/);
  await sandbox.bringBack();
  expect([box.text('made'), await sandbox.sh('cat made'), statuses()]).toEqual(['kept\n', 'kept\n', ['running']]);
});

test('a machine that may hold work is left running, with a warning, until its deletion is forced', async () => {
  const sandbox = await sceneOn(service).open({ settings: { hostedApi: 'cloud' } });
  await sandbox.start();
  const waiting = sandbox.sh('sleep 600');
  service.rentals[0].become('running');
  await expect(waiting).rejects.toThrow(/lost/);
  await sandbox.stop();
  expect([statuses(), texts(sandbox.events)]).toEqual([['running'], expect.stringContaining('still be running')]);
  await expect(sandbox.backend.destroy(sandbox.place)).rejects.toThrow(/Resume it/);
  await sandbox.backend.destroy(sandbox.place, { force: true });
  expect(statuses()).toEqual(['stopped']);
});

test('what cannot be enforced there is refused, and the machine is given back', async () => {
  const { open } = sceneOn(service);
  await expect((await open({ id: 'capped', settings: { pids: 64 } })).start()).rejects.toThrow(/cgroup/);

  const bin = join(service.disk, 'home/bin');
  renameSync(join(bin, 'sudo'), join(bin, 'no-sudo'));
  onTestFinished(() => {
    rmSync(join(bin, 'bwrap'), { force: true });
    renameSync(join(bin, 'no-sudo'), join(bin, 'sudo'));
  });
  rmSync(join(bin, 'bwrap'));
  await expect((await open()).start()).rejects.toThrow(/has no bubblewrap.*nothing was run/s);
  writeFileSync(join(bin, 'bwrap'), '#!/bin/sh\necho No permissions >&2; exit 1', { mode: 0o755 });
  await expect((await open()).start()).rejects.toThrow(/namespaces: No permissions.*nothing was run/s);
  expect(statuses()).toEqual(['stopped', 'stopped', 'stopped']);
});

test.runIf(process.env.GLOVEBOX_MATRIX)('a machine whose Node is too old is sent ours', async () => {
  const node = join(service.disk, 'home/bin/node');
  writeFileSync(node, '#!/bin/sh\necho v18.0.0', { mode: 0o755 });
  onTestFinished(() => rmSync(node));
  expect(await (await sceneOn(service).open()).sh('cat a.txt')).toBe('one\n');
  expect(readdirSync(join(service.disk, 'workspace/.glovebox/code')).join()).toContain('kit-');
});

const THEIR_CLIENTS = `
import sys
from openhands.workspace import APIRemoteWorkspace, OpenHandsCloudWorkspace
url, key, image = sys.argv[1:]
with APIRemoteWorkspace(runtime_api_url=url, runtime_api_key=key, server_image=image) as rented:
    rented.pause()
    rented.resume()
    print("user", rented.execute_command("id -u").stdout)
with OpenHandsCloudWorkspace(cloud_api_url=url, cloud_api_key=key, sandbox_spec_id=image) as rented:
    print("user", rented.execute_command("id -u").stdout)
`;

test.runIf(process.env.GLOVEBOX_MATRIX)('their own clients take the stand-in, and ask as we do', async ({ skip }) => {
  const { box, open } = sceneOn(service);
  const image = 'registry.example/server:1';
  const { python } = await installOpenHands(skip);
  const args = ['-c', THEIR_CLIENTS, service.settings.hostedUrl, SERVICE_KEY, image];
  const printed = await run(python, args, { cwd: box.home, env: { ...OFFLINE, HOME: box.home } });
  expect(printed.match(/^user 10001$/gm)).toHaveLength(2);
  for (const hostedApi of ['runtime', 'cloud'])
    await (await open({ id: hostedApi, settings: { image, hostedApi } })).start();
  const requests = service.rentals.map(({ request }) => ({ ...request, session_id: typeof request.session_id }));
  expect(requests.slice(2)).toEqual(requests.slice(0, 2));
});
