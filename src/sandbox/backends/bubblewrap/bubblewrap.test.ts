import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listen } from '../../../../test/support/loopback.js';
import { openSandbox } from '../../../../test/support/sandbox.js';
import { API_KEY, scratch } from '../../../../test/support/scratch.js';
import { findProgram } from '../../../host/programs.ts';

const SECRET = 'made-up-secret-5d20';
const isRoot = process.getuid() === 0;
const run = async (sandbox, script) => (await sandbox.exec(['bash', '-c', `exec 2>&1; ${script}`])).stdout;

function need(context, program) {
  if (findProgram(program, { PATH: '/usr/bin' }, '/nowhere')) return;
  if (process.env.CI) throw new Error(`${program} is missing`);
  context.skip(`${program} is missing`);
}

test("the host's home, secrets and environment are out of sight", async () => {
  const box = scratch({ '../home/.ssh/id': SECRET, '../beside': SECRET });
  box.sh('ln -s ~/.ssh/id link');
  const seen = await run(openSandbox(box), `cat link ../beside /proc/[0-9]*/environ; env; ls /run /etc /etc/ssl`);
  expect(seen).toContain('HOME=/run/glovebox/home');
  for (const hidden of [SECRET, API_KEY, 'shadow', 'private', 'resolv.conf']) expect(seen).not.toContain(hidden);
});

test('only the workspace, the private home and /tmp can be written', async () => {
  const box = scratch();
  const places = '. ~ /tmp /var/tmp .. / /usr /etc /etc/passwd /run/glovebox/guest.cjs';
  const kernel = '/proc/sys/kernel/core_pattern /proc/sys/vm/drop_caches /proc/sysrq-trigger';
  const script = `for place in ${places} ${kernel}; do test -w $place && echo $place; done; touch made`;
  expect(await run(openSandbox(box), script)).toBe('.\n/run/glovebox/home\n/tmp\n/var/tmp\n');
  expect(statSync(box.path('made')).uid).toBe(process.getuid());
});

test('there are no capabilities, and no way to a service on the host', async () => {
  let hits = 0;
  const { port } = await listen((_request, _body, response) => response.end(String(++hits)));
  const seen = await run(openSandbox(scratch()), `echo > /dev/tcp/127.0.0.1/${port}; cat /proc/self/status`);
  expect(seen).toContain('Connection refused');
  expect(seen).toMatch(/CapEff:\t0+\n.*NoNewPrivs:\t1\nSeccomp:\t2/s);
  expect(hits).toBe(0);
});

test('the filter of system calls is in force, and ordinary calls pass it', async (context) => {
  need(context, 'python3');
  const box = scratch({
    'calls.py': `import ctypes, errno, socket, threading
libc = ctypes.CDLL(None, use_errno=True)
outcome = lambda result: errno.errorcode[ctypes.get_errno()] if result < 0 else 'ok'
thread = threading.Thread(target=print, args=[outcome(libc.socket(socket.AF_INET, 1, 0))])
thread.start()
thread.join()
print(outcome(libc.socket(40, 1, 0)), outcome(libc.syscall(425, 0, 0)), outcome(libc.ioctl(-1, 0x5412, 0)))`,
  });
  expect(await run(openSandbox(box), '/usr/bin/python3 calls.py')).toBe('ok\nEPERM ENOSYS EPERM\n');
});

test('the private home and /tmp outlast a restart, whatever was done to them', async () => {
  const box = scratch();
  const sandbox = openSandbox(box);
  await run(sandbox, 'echo one > ~/a; echo two > /tmp/b; chmod 0 ~ /tmp');
  await sandbox.stop();
  expect(await run(sandbox, 'cat ~/a /tmp/b; stat -c %a ~ /tmp')).toBe('one\ntwo\n700\n700\n');
});

test('a link in the private /tmp does not divert a mount', async () => {
  const box = scratch({ a: 'here' });
  const top = box.root.split('/')[2];
  box.sh(
    `mkdir -p ../victim ~/state/sandboxes/test/tmp; ln -s /oldroot${box.root}/victim ~/state/sandboxes/test/tmp/${top}`,
  );
  const sandbox = openSandbox(box);
  expect(await run(sandbox, `cat a; mv ${box.root} /tmp/moved`)).toMatch(/^heremv: /);
  expect(readdirSync(join(box.root, 'victim'))).toEqual([]);
});

test('once stopped, no process is left, however it hid', async () => {
  const box = scratch();
  const sandbox = openSandbox(box);
  const namespace = await run(
    sandbox,
    `for i in {1..20}; do setsid sleep 600 &>/dev/null & done; readlink /proc/self/ns/pid`,
  );
  // By their ids, since the next sandbox on this machine may get the same namespace number.
  const links = box.sh(`ls -l /proc/[0-9]*/ns/pid 2>/dev/null || true`).split('\n');
  const inside = links.filter((line) => line.endsWith(namespace.trim())).map((line) => /\/proc\/\d+/.exec(line)[0]);
  expect(inside.length).toBeGreaterThan(20);
  await sandbox.stop();
  // The first process may linger as a zombie.
  expect(inside.filter(existsSync).length).toBeLessThan(2);
});

test('no process of the sandbox itself has "node" in its name', async () => {
  const seen = await run(openSandbox(scratch()), 'cat /proc/[12]/{cmdline,comm}');
  expect(seen).toContain('bwrap');
  expect(seen).not.toContain('node');
});

test('a bwrap in the workspace is not run, and a missing one is named', async () => {
  const box = scratch({ bwrap: '#!/bin/sh\n: > "$0.ran"' });
  box.sh('chmod +x bwrap');
  await expect(openSandbox(box, { hostEnv: { ...box.env, PATH: box.workspace } }).start()).rejects.toThrow(
    /needs bubblewrap/,
  );
  expect(box.has('bwrap.ran')).toBe(false);
});

test('a bubblewrap that fails is quoted, with a fix', async () => {
  const box = scratch({ '../bin/bwrap': '#!/bin/sh\necho "bwrap: Unknown option --perms" >&2; exit 1' });
  box.sh('chmod +x ../bin/bwrap');
  const starting = openSandbox(box, { hostEnv: { ...box.env, PATH: `${box.root}/bin` } }).start();
  await expect(starting).rejects.toThrow(/Unknown option --perms\nInstall bubblewrap 0.6/);
});

test.runIf(isRoot)("as root, another user's workspace is named as such", async () => {
  const box = scratch();
  box.sh('chown 4321 .');
  const sandbox = openSandbox(box);
  await sandbox.start();
  expect(sandbox.events).toContainEqual({ type: 'warning', text: expect.stringContaining('owned by uid 4321') });
});

test('toolchains on PATH work, read-only, without what lies beside them', async () => {
  const program = (word) => `#!/bin/sh\necho ${word}\n`;
  const box = scratch({
    '../home/.cargo/bin/cargo': '#!/bin/sh\ncat "$RUSTUP_HOME/toolchains/stable"',
    '../home/.cargo/credentials.toml': SECRET,
    '../home/.rustup/toolchains/stable': 'rust\n',
    '../home/.nvm/v20/lib/node_modules/one/cli': program('one'),
    '../home/.nvm/v20/etc/npmrc': SECRET,
    '../home/.local/share/tools/two/pyvenv.cfg': '',
    '../home/.local/share/tools/two/bin/two': program('two'),
    '../home/.local/share/keyring': SECRET,
    '../home/bin/three': program('three'),
    '../home/lib/node_modules/x': SECRET,
  });
  box.sh(`cd; chmod +x .cargo/bin/* .nvm/v20/lib/*/*/cli .local/share/tools/two/bin/* bin/*; mkdir .nvm/v20/bin .local/bin
    ln -s ../lib/node_modules/one/cli .nvm/v20/bin/one; ln -s v20 .nvm/current
    ln -s ~/.local/share/tools/two/bin/two ~/.local/share/keyring .local/bin`);
  const entries = ['.cargo/bin', '.nvm/current/bin', '.local/bin', 'bin', '.'].map((entry) => join(box.home, entry));
  const sandbox = openSandbox(box, { hostEnv: { ...box.env, PATH: [...entries, box.env.PATH].join(':') } });
  const script = `cargo; one; two; three; grep -rl ${SECRET} ${box.home}; find ${box.home} -writable`;
  expect(await run(sandbox, script)).toBe('rust\none\ntwo\nthree\n');
});

test("a virtual environment's link shows a Python, and nothing else", async () => {
  const box = scratch({
    '../home/pythons/3.12.1/bin/python3.12': '#!/bin/sh\necho python',
    '../home/pythons/3.12.1/lib/python3.12/os.py': '',
    '../home/private/bin/python': SECRET,
  });
  box.sh(`chmod +x ~/pythons/*/bin/* ~/private/bin/*; ln -s 3.12.1 ~/pythons/3.12; mkdir -p .venv/bin venv/bin
    ln -s ~/pythons/3.12/bin/python3.12 .venv/bin/python; ln -s ~/private/bin/python venv/bin/python; ln -s ~/private tools`);
  const sandbox = openSandbox(box, { hostEnv: { ...box.env, PATH: `${box.path('tools')}:${box.env.PATH}` } });
  expect(await run(sandbox, `.venv/bin/python; ls ${box.home}`)).toBe('python\npythons\n');
});

test('a toolchain that holds our state is not shown whole, and a CA bundle is passed on', async () => {
  const box = scratch({
    '../tool/pyvenv.cfg': '',
    '../tool/bin/x': '',
    '../tool/state/log': SECRET,
    '../home/ca.pem': 'ca',
  });
  const hostEnv = {
    ...box.env,
    PATH: `${box.root}/tool/bin:${box.env.PATH}`,
    GLOVEBOX_HOME: `${box.root}/tool/state`,
    SSL_CERT_FILE: `${box.home}/ca.pem`,
  };
  expect(await run(openSandbox(box, { hostEnv }), 'ls ../tool; cat $SSL_CERT_FILE')).toBe('bin\nca');
});
