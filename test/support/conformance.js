// What every back end must do. The cases need only bash, git, curl, Perl and coreutils inside.
import { randomBytes, randomInt } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { privateFolderOf } from '../../src/host/folders.ts';
import { backendFor } from '../../src/sandbox/backends/backends.ts';
import { DEFAULT_SANDBOX } from '../../src/sandbox/settings.ts';
import { until } from './cli.js';
import { converse } from './conversation.js';
import { listen } from './loopback.js';
import { openSandbox } from './sandbox.js';
import { API_KEY, scratch } from './scratch.js';
import { edit, sh } from './scripted-model.js';

const GIT_INIT = 'git init -q -b main; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm first';

/** A scratch workspace on a back end that has been started. `open` gives a sandbox, whose `sh` must succeed. */
export function sceneOn({ settings: chosen, env }) {
  const box = scratch({ 'a.txt': 'one\n' });
  Object.assign(box.env, env);
  const destroyAtEnd = async (id, settings) => {
    const place = { settings, privateFolder: privateFolderOf(id, box.env), hostEnv: box.env };
    const backend = await backendFor(settings, box.env);
    onTestFinished(() => backend.destroy?.(place));
    return { ...place, backend };
  };
  return {
    box,
    async open({ id = 'first', settings, ...options } = {}) {
      const place = await destroyAtEnd(id, { ...DEFAULT_SANDBOX, ...chosen, ...settings });
      const sandbox = openSandbox(box, { ...place, ...options });
      const run = async (script) => {
        const { exitCode, stdout, stderr } = await sandbox.exec(['sh', '-ec', script]);
        expect(exitCode, stderr).toBe(0);
        return stdout;
      };
      return Object.assign(sandbox, { place, sh: run });
    },
    async converse(turns, settings) {
      const sandbox = { ...chosen, ...settings };
      let cleanUp;
      // These run last to first, so the conversation has been closed by then.
      onTestFinished(() => cleanUp?.());
      const scene = await converse(box, turns, { workspace: { path: box.workspace, sandbox } });
      const place = { settings: { ...DEFAULT_SANDBOX, ...sandbox }, hostEnv: box.env };
      const privateFolder = privateFolderOf(scene.conversation.id, box.env);
      cleanUp = async () => (await backendFor(place.settings, box.env)).destroy?.({ ...place, privateFolder });
      return scene;
    },
  };
}

/** A `sleep` that no other test starts, and whether this machine runs it. */
export function markedSleep() {
  const seconds = String(randomInt(10_000_000, 99_999_999));
  const commandOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'latin1');
    } catch {
      return '';
    }
  };
  return {
    seconds,
    command: `setsid sleep ${seconds} >/dev/null 2>&1 </dev/null &`,
    isRunning: () => readdirSync('/proc').some((pid) => commandOf(pid) === `sleep\0${seconds}\0`),
  };
}

export const CASES = {
  async 'runs programs in the workspace, and carries any bytes'({ box, open }) {
    const sandbox = await open();
    const failed = await sandbox.exec(['sh', '-c', 'pwd; cat a.txt -; echo bad >&2; exit 7'], { input: 'two' });
    expect(failed).toEqual({ exitCode: 7, stdout: `${box.workspace}\none\ntwo`, stderr: 'bad\n' });
    const bytes = randomBytes(5_000_000);
    await sandbox.files.write('ä b/data', bytes);
    expect((await sandbox.files.read('ä b/data')).equals(bytes)).toBe(true);
    await sandbox.bringBack();
    expect(box.bytes('ä b/data').equals(bytes)).toBe(true);
  },

  async "a conversation has a terminal and checkpoints, and its files are the user's"({ box, converse }) {
    const scene = await converse([
      sh('mkdir made; cd made; export KEPT=yes; echo 1 > by-shell'),
      sh('[ -t 0 ] && echo "$KEPT in $(basename "$PWD")"'),
      edit('create', 'made/by-editor', { file_text: '2' }),
    ]);
    expect((await scene.run()).status).toBe('finished');
    await scene.conversation.close();
    expect(scene.model.results[1]).toContain('yes in made');
    for (const name of ['made', 'made/by-shell', 'made/by-editor']) {
      expect(statSync(box.path(name))).toMatchObject({ uid: process.getuid(), gid: process.getgid() });
    }
    expect(scene.ofType('checkpoint').length).toBeGreaterThan(1);
  },

  async "hides the user's home, variables and key"({ box, open }) {
    writeFileSync(join(box.home, 'private'), 'made-up-private-text');
    box.env.UNRELATED = 'made-up-private-text';
    const sandbox = await open();
    const seen = await sandbox.sh(`touch ${box.root}/outside || true
      env; cat ${box.home}/private /proc/[0-9]*/environ /proc/[0-9]*/cmdline || true`);
    expect(seen).toContain('PATH=');
    expect(seen).not.toContain('made-up-private-text');
    expect(seen).not.toContain(API_KEY);
    expect(existsSync(`${box.root}/outside`)).toBe(false);
  },

  async 'reaches a server on the host only when it is named'({ open }) {
    const asked = [];
    const respond = (request, _body, response) => response.end(`answer ${asked.push(request.url)}`);
    const [named, other] = [await listen(respond), await listen(respond)];
    const sandbox = await open({ network: { allowHosts: [`127.0.0.1:${named.port}`] } });
    expect(await sandbox.sh(`curl -sf --noproxy '' ${named.url}/named`)).toBe('answer 1');
    await sandbox.sh(`curl -sm 5 --noproxy '*' ${other.url}/direct || true; curl -s --noproxy '' ${other.url}/proxied`);
    expect(asked).toEqual(['/named']);
    expect(sandbox.events.map(({ type }) => type)).toContain('network_refused');
  },

  async "a server inside appears on the host's loopback"({ open }) {
    const sandbox = await open({ network: { ports: ['0:5000'] } });
    const serve = `$server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:5000", Listen => 1) or die; fork and exit;
      close STDOUT; close STDERR; $client = $server->accept; while (<$client> =~ /\\S/) {}
      print $client "HTTP/1.0 200 OK\\r\\n\\r\\nfrom inside"`;
    await sandbox.sh(`perl -MIO::Socket::INET -e '${serve}'`);
    const { hostPort } = sandbox.events.find(({ type }) => type === 'network_port_published');
    expect(await (await fetch(`http://127.0.0.1:${hostPort}`)).text()).toBe('from inside');
  },

  async "commits under the user's name, and leaves git's hooks and settings alone"({ box, open }) {
    box.sh(`${GIT_INIT}; git config --global user.name Someone; git config --global user.email s@example.invalid`);
    const settings = box.text('.git/config');
    const sandbox = await open();
    await sandbox.sh(`echo two > a.txt; git commit -qam second
      echo true > .git/hooks/pre-commit || true; git config core.pager true || true`);
    expect(await sandbox.sh('git log -1 --format="%an %s"')).toBe('Someone second\n');
    await sandbox.bringBack();
    await sandbox.stop();
    expect(box.text('a.txt')).toBe('two\n');
    expect(box.has('.git/hooks/pre-commit')).toBe(false);
    expect(box.text('.git/config')).toBe(settings);
  },

  async 'in plan mode, nothing of the workspace or its repository can be written'({ box, open }) {
    box.sh(GIT_INIT);
    const sandbox = await open({ readOnly: true });
    const writes = ['echo two > a.txt', 'touch new', 'rm a.txt', 'chmod 600 a.txt', 'git branch other', 'touch .git/x'];
    for (const write of writes) {
      const { exitCode, stderr } = await sandbox.exec(['sh', '-c', write]);
      expect([exitCode === 0, stderr], write).toEqual([false, expect.stringMatching(/read-only file system/i)]);
    }
    await expect(sandbox.files.write('a.txt', 'two')).rejects.toMatchObject({ code: 'EROFS' });
    expect(await sandbox.sh('git status -s; cp a.txt /tmp; cp a.txt "$HOME"; git log --format=%s')).toBe('first\n');
    await sandbox.setReadOnly(false);
    await sandbox.sh('cat /tmp/a.txt >> a.txt');
    await sandbox.bringBack();
    expect(box.text('a.txt')).toBe('one\none\n');
  },

  async 'has ripgrep, which finds text and files'({ box, open }) {
    box.write('deep/b.txt', 'two\n');
    const sandbox = await open();
    expect(await sandbox.sh('/run/glovebox/bin/rg -n tw. .; rg --files -g "a.*"')).toBe('./deep/b.txt:1:two\na.txt\n');
    expect(await sandbox.hasRipgrep()).toBe(true);
  },

  async 'keeps home and /tmp for the conversation, and from every other'({ open }) {
    const first = await open();
    await first.sh('echo home > "$HOME/kept"; echo tmp > /tmp/kept');
    await first.stop();
    expect(await (await open()).sh('cat "$HOME/kept" /tmp/kept')).toBe('home\ntmp\n');
    expect(await (await open({ id: 'second' })).sh('cat "$HOME/kept" /tmp/kept || echo none')).toBe('none\n');
  },

  async 'a stop ends every process'({ open }) {
    const sandbox = await open();
    const sleep = markedSleep();
    await sandbox.sh(sleep.command);
    await until(sleep.isRunning);
    await sandbox.stop();
    expect(sleep.isRunning()).toBe(false);
  },

  async 'starts again after the guest is killed'({ open }) {
    const sandbox = await open();
    await expect(sandbox.sh('echo 1 > /tmp/before; kill -9 $PPID; sleep 30')).rejects.toThrow(/lost/);
    expect(await sandbox.sh('cat /tmp/before')).toBe('1\n');
  },

  async 'a command that passes the memory limit is told so, and the conversation goes on'({ converse }) {
    const scene = await converse([sh('dd if=/dev/zero of=/dev/null bs=900M count=1'), sh('echo still-$((1))')], {
      memory: '256m',
    });
    await scene.run();
    expect(scene.model.results[0]).toContain('memory limit of 256 MB');
    expect(scene.model.results[1]).toContain('still-1');
  },

  async 'a command that reaches the limit on processes is told so'({ open }) {
    const sandbox = await open({ settings: { pids: 64 } });
    await sandbox.exec(['sh', '-c', 'for n in $(seq 100); do sleep 1 & done; wait']);
    expect((await sandbox.limitsHit()).join()).toContain('limit of 64 processes');
    expect(await sandbox.limitsHit()).toEqual([]);
  },

  async 'ten sandboxes start together'({ open }) {
    const ids = Array.from({ length: 10 }, (_, index) => `many${index}`);
    const sandboxes = await Promise.all(ids.map((id) => open({ id })));
    expect(await Promise.all(sandboxes.map((sandbox, index) => sandbox.sh(`printf many${index}`)))).toEqual(ids);
    await Promise.all(sandboxes.map((sandbox) => sandbox.stop()));
  },
};
