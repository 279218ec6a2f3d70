// What Docker and Podman must do beyond the conformance suite.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { containerName } from '../../src/sandbox/backends/container/owned.ts';
import { modelFlags, ROOT, start, until } from '../support/cli.js';
import { markedSleep, sceneOn } from '../support/conformance.js';
import { AWKWARD, BUSYBOX, DEBIAN, IMAGES, startEngine, whyNoEngine } from '../support/engines.js';
import { say, scriptedModel, sh } from '../support/scripted-model.js';

const textsOf = (events, type) => events.filter((event) => event.type === type).map((event) => event.text);

/** Empty once the process is gone. */
function fromProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}
const commandOf = (pid) => fromProc(pid, 'cmdline');
const childrenOf = (parent) =>
  readdirSync('/proc').filter((pid) => fromProc(pid, 'status').includes(`PPid:\t${parent}\n`));

describe.skipIf(whyNoEngine() && !process.env.CI).each(['docker', 'podman'])('%s', (name) => {
  let engine: Awaited<ReturnType<typeof startEngine>>;
  beforeAll(async () => {
    engine = await startEngine(name);
  });
  afterAll(() => engine?.stop());
  const sceneWith = (image) => sceneOn({ env: engine.env, settings: { name, image } });
  const running = async () => (await engine.cli('ps', '--format={{.Names}}')).split('\n');

  async function startStranger(...args) {
    const id = (await engine.cli('run', '--detach', ...args)).trim();
    onTestFinished(async () => {
      await engine.cli('stop', '-t', '0', id);
      await engine.cli('rm', id);
    });
    return { isRunning: async () => (await engine.cli('inspect', '--format={{.State.Running}}', id)) === 'true\n', id };
  }

  test('an image with no libc, its own user and entry point runs unchanged and confined, at any path', async () => {
    const { box, open } = sceneWith(AWKWARD);
    const workspace = join(box.root, 'a, "b":c=d');
    mkdirSync(workspace);
    writeFileSync(join(box.home, 'ca.pem'), 'made-up certificate');
    mkdirSync(join(box.home, '.docker'));
    const proxy = 'http://me:made-up-password@127.0.0.1:9';
    writeFileSync(join(box.home, '.docker/config.json'), JSON.stringify({ proxies: { default: { ftpProxy: proxy } } }));
    Object.assign(box.env, { ftp_proxy: proxy, SSL_CERT_FILE: join(box.home, 'ca.pem') });
    const sandbox = await open({ workspace });
    expect(await sandbox.sh('echo "$FROM_IMAGE" | tee made; cat "$SSL_CERT_FILE"')).toBe('a b=c\nmade-up certificate');
    expect(readFileSync(join(workspace, 'made'), 'utf8')).toBe('a b=c\n');
    expect(await sandbox.sh('cat /proc/1/environ')).not.toContain('made-up-password');
    expect(await sandbox.sh('cat /proc/1/cmdline')).toMatch(/^\S+-init\0/);
    expect(await sandbox.sh('ip -o link show up | cut -d: -f2')).toBe(' lo\n');
    expect(await sandbox.sh('cat /proc/self/status')).toMatch(/CapBnd:\s+0+eb\n.*NoNewPrivs:\s+1/s);
  });

  test('a resume finds its packages, or the model is told that they are gone', async () => {
    const { box, converse } = sceneWith(DEBIAN);
    box.sh(`mkdir -p p/DEBIAN p/usr/bin; printf '#!/bin/sh\\necho is-installed' > p/usr/bin/mine; chmod 755 p/usr/bin/mine
      printf 'Package: mine\\nVersion: 1\\nArchitecture: all\\nMaintainer: t\\nDescription: t\\n' > p/DEBIAN/control
      chgrp mail p/usr/bin/mine; dpkg-deb -b p mine.deb`);
    const look = [sh('mine; cat a.txt ~/note'), say('Done.')];
    const scene = await converse([
      sh('apt-get install -y ./mine.deb; echo noted > ~/note'),
      say('Done.'),
      ...look,
      ...look,
    ]);
    const resume = async () => {
      await (await scene.reopen()).send('Look again.');
      await scene.run();
      return scene.model.results.at(-1);
    };
    await scene.run();
    expect(await resume()).toContain('is-installed');
    expect(scene.model.requests.at(-1).raw).not.toContain('are gone');

    await scene.conversation.close();
    await engine.cli('rm', scene.ofType('sandbox_started')[0].handle);
    expect(await resume()).toMatch(/mine: command not found\s+one\s+noted/);
    expect(scene.model.requests.at(-1).raw).toContain('packages that you installed are gone');
  });

  test('other settings make a new container, with its caps', async () => {
    const { open } = sceneWith(BUSYBOX);
    const first = await open();
    await first.sh('touch /installed');
    await first.stop();
    const second = await open({ settings: { cpus: 0.5 } });
    const quota = await second.sh('[ ! -e /installed ]; cd /sys/fs/cgroup; cat cpu.max || cat cpu/cpu.cfs_quota_us');
    expect(quota).toMatch(/^50000\b/);
    expect(textsOf(second.events, 'notice').join()).toContain('settings have changed');
  });

  test('nothing runs on after a kill, even with a frozen guest, and the next start adopts the container', async () => {
    const { box, open } = sceneWith(DEBIAN);
    const sleep = markedSleep();
    const freeze = 'touch /installed; pkill -STOP -x glovebox-guest && touch frozen';
    const model = await scriptedModel([sh(`${sleep.command} ${freeze}`)]);
    const run = start(box, ['run', 'Go.', '--json', '--sandbox', name, '--image', DEBIAN, ...modelFlags(model)]);
    await until(() => box.has('frozen') && sleep.isRunning());
    run.child.kill('SIGKILL');
    await until(() => !sleep.isRunning());
    const again = await open({ id: run.output.events()[0].conversation });
    await until(async () => !(await running()).includes(containerName(again.place)));
    expect(await again.sh('ls /installed')).toBe('/installed\n');
  });

  test("killing a frozen owner does not stop its successor's container", async () => {
    const { box, open } = sceneWith(BUSYBOX);
    const model = await scriptedModel([sh('touch begun; sleep 600')]);
    const run = start(box, ['run', 'Go.', '--json', '--sandbox', name, '--image', BUSYBOX, ...modelFlags(model)]);
    await until(() => box.has('begun') && run.output.events().length > 0);
    run.child.kill('SIGSTOP');
    const heir = await open({ id: run.output.events()[0].conversation });
    await heir.start();
    const watchdogs = childrenOf(run.child.pid).filter((pid) => commandOf(pid).includes('stop -t 0'));
    expect(watchdogs).toHaveLength(1);
    run.child.kill('SIGKILL');
    await until(() => commandOf(watchdogs[0]) === '');
    await heir.sh('true');
    expect(heir.events.filter(({ type }) => type === 'sandbox_started')).toHaveLength(1);
  });

  test("leftovers are this state folder's stopped containers, and nobody else's is touched", async () => {
    const { box, open } = sceneWith(BUSYBOX);
    const ids = ['kept', 'old', 'live', 'clash'];
    const [kept, old, live, clash] = await Promise.all(ids.map((id) => open({ id })));
    const labels = ['--label=glovebox.state=/elsewhere', '--label=glovebox.conversation=clash', '--network=none'];
    const stranger = await startStranger(`--name=${containerName(clash.place)}`, ...labels, BUSYBOX, 'sleep', '600');
    await Promise.all([kept, old, live].map((sandbox) => sandbox.start()));
    await Promise.all([kept.stop(), old.stop()]);
    await expect(clash.start()).rejects.toThrow('Glovebox did not make');
    await clash.backend.destroy(clash.place);

    const leftovers = (keep) => kept.backend.leftovers(box.env, new Set(keep));
    const found = await leftovers(['kept']);
    expect(found.map(({ description }) => description)).toEqual([`container ${containerName(old.place)}`]);
    await found[0].remove();
    expect(await leftovers([])).toHaveLength(1);
    await kept.backend.destroy(kept.place);
    expect(await leftovers([])).toEqual([]);
    expect(await stranger.isRunning()).toBe(true);
  });

  test('a pull names its stage and shows progress, can be stopped, and explains a failure', async () => {
    const script = [process.execPath, join(ROOT, 'test/support/registry.js'), join(IMAGES, 'busybox.rootfs.tar')];
    const registry = spawn(engine.enter[0], [...engine.enter.slice(1), ...script, '5000']);
    onTestFinished(() => void registry.kill());
    await once(registry.stdout, 'data');
    const image = '127.0.0.1:5000/slow:1';
    onTestFinished(async () => void (await engine.cli('rmi', image)));
    const { open } = sceneWith(image);

    const missing = await open({ id: 'missing', settings: { image: '127.0.0.1:5000/missing:1' } });
    await expect(missing.start()).rejects.toThrow(/could not be pulled.*Check its name/s);
    const stopped = await open({ id: 'stopped', onProgress: () => void stopped.stop() });
    await expect(stopped.start()).rejects.toThrow('was stopped');

    const lines: string[] = [];
    const sandbox = await open({ onProgress: (line) => lines.push(line) });
    expect(await sandbox.sh('echo ran')).toBe('ran\n');
    expect(sandbox.events).toContainEqual({ type: 'sandbox_waiting', stage: `Pulling ${image}` });
    expect(lines.join('\n')).toMatch(/Pulling fs layer|Copying blob/);
  });

  test('a joined network reaches its neighbours, with a warning', async () => {
    const network = `test-${process.pid}`;
    await engine.cli('network', 'create', '--internal', network);
    onTestFinished(async () => void (await engine.cli('network', 'rm', network)));
    const { id } = await startStranger(`--network=${network}`, BUSYBOX, 'httpd', '-f', '-p', '8000', '-h', '/etc');
    const address = await engine.cli(
      'inspect',
      '--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}',
      id,
    );
    const { open } = sceneWith(DEBIAN);
    const sandbox = await open({ settings: { joinNetwork: network } });
    const fetch = `curl -sf --retry 5 --retry-connrefused --noproxy '*' http://${address.trim()}:8000/group`;
    expect(await sandbox.sh(fetch)).toContain('nogroup');
    expect(textsOf(sandbox.events, 'warning').join()).toContain('passes by the network policy');
  });

  test.each([
    [{ runtime: 'absent' }, 'Install that runtime'],
    [{ runtime: 'runsc', pids: 100 }, "gVisor's own threads"],
    [{ joinNetwork: 'absent' }, 'network ls'],
    [{ joinNetwork: 'host' }, 'loopback of its own'],
  ])('%o is refused with the fix', async (settings, fix) => {
    await expect((await sceneWith(BUSYBOX).open({ settings })).start()).rejects.toThrow(fix);
  });

  test("a change of git's settings from outside restarts the container, and they stay protected", async () => {
    const { box, open } = sceneWith(DEBIAN);
    box.sh('git init -q');
    const sandbox = await open();
    await sandbox.sh('touch /installed');
    box.sh('git config user.name Changed');
    await until(() => textsOf(sandbox.events, 'warning').join().includes('replaced from outside'));
    await until(() =>
      sandbox.sh('true').then(
        () => true,
        () => false,
      ),
    );
    expect(await sandbox.sh('ls /installed; echo x >> .git/config || git config user.name')).toBe(
      '/installed\nChanged\n',
    );
  });
});
