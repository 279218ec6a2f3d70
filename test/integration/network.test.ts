// git through the proxy to a real sshd, and through the gateway over real TLS. Every server is on the loopback.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync } from 'node:fs';
import { connect } from 'node:net';
import { userInfo } from 'node:os';
import { dirname } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { installSystemPackages } from '../../scripts/system-packages.js';
import { runScript } from '../support/cli.js';
import { gitServer, makeRepositories, TOKEN } from '../support/git-server.js';
import { listen } from '../support/loopback.js';
import { openSandbox } from '../support/sandbox.js';
import { scratch } from '../support/scratch.js';
import { sh } from '../support/scripted-model.js';

const SSHD = '/usr/sbin/sshd';
/** Not 127.0.0.1, which inside is the sandbox itself. */
const HOST = '127.0.0.2';

function need(programs, skip) {
  if (installSystemPackages(programs)) return;
  const reason = `${Object.values(programs).join(' and ')} could not be installed`;
  if (process.env.CI) throw new Error(reason);
  skip(reason);
}

/** Serves team/shop.git to whoever has the workspace's file `key`. */
async function sshServer(box, skip) {
  need({ ssh: 'openssh-client', ...(!existsSync(SSHD) && { sshd: 'openssh-server' }) }, skip);
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });
  makeRepositories(box, 'shop');
  box.sh(`ssh-keygen -q -t ed25519 -N '' -f key; ssh-keygen -q -t ed25519 -N '' -f ../host-key`);
  const { server, port } = await listen(() => {});
  await once(server.close(), 'close');
  const settings = {
    ListenAddress: `${HOST}:${port}`,
    HostKey: `${box.root}/host-key`,
    AuthorizedKeysFile: box.path('key.pub'),
    PasswordAuthentication: 'no',
    StrictModes: 'no',
    UsePAM: process.getuid() === 0 ? 'yes' : 'no',
    PidFile: 'none',
  };
  const options = Object.entries(settings).map(([name, value]) => `-o${name}=${value}`);
  const sshd = spawn(SSHD, ['-D', '-e', '-f', '/dev/null', ...options]);
  onTestFinished(() => void sshd.kill());
  let said = '';
  sshd.stderr.on('data', (text) => {
    said += text;
  });
  await vi.waitFor(() => expect(said).toContain('Server listening'), 30_000);
  return { port, url: `ssh://${userInfo().username}@${HOST}:${port}${box.root}/served/team/shop.git` };
}

test('git clones and pushes over ssh with nothing configured, and says why a host is refused', async ({ skip }) => {
  const box = scratch();
  const { port, url } = await sshServer(box, skip);
  const sandbox = openSandbox(box, { network: { mode: 'allowlist', allowHosts: [`${HOST}:${port}`] } });
  const script = `mkdir ~/.ssh; cp key ~/.ssh/id_ed25519; export NODE_OPTIONS=--require=./missing.js
    git clone ${url} shop; cd shop; head -c 5M /dev/urandom > big; git add .; git commit -m big; git push
    git clone ${url} ../again; cmp big ../again/big`;
  const { exitCode, stderr } = await sandbox.exec(['bash', '-ec', script]);
  expect(exitCode, stderr).toBe(0);
  expect(box.sh('git -C ../served/team/shop.git log -1 --format=%s main')).toBe('big\n');
  expect(sandbox.events).toContainEqual({ type: 'network_allowed', host: HOST, port });

  const refused = await sandbox.exec(['git', 'ls-remote', url.replace(HOST, '127.0.0.3')]);
  expect(refused.stderr).toContain(`--allow-host 127.0.0.3:${port}`);
  expect(sandbox.networkFailures()).toEqual([expect.stringContaining('not among the allowed hosts')]);
});

test('ssh gets through when a loader starts the guest, and PATH has no Node, Python, nc or bash', async ({ skip }) => {
  const box = scratch();
  const { port, url } = await sshServer(box, skip);
  const libraries = execFileSync('ldd', [process.execPath]).toString();
  const [loader] = /\/\S*\/ld-\S+/.exec(libraries);
  const libraryPath = dirname(/\/\S*\/libc\.\S+/.exec(libraries)[0]);
  const runtime = `${box.root}/it's 100% odd`;
  box.sh(`mkdir ../bin; ln -s $(which git ssh env) ../bin; ln -s ${process.execPath} "${runtime}"`);
  async function attach({ guestScript }) {
    const walls = ['--unshare-all', '--die-with-parent', '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'];
    const child = spawn('bwrap', [...walls, loader, '--library-path', libraryPath, runtime, guestScript]);
    const ssh = `ssh -F /dev/null -i ${box.path('key')} -o UserKnownHostsFile=/dev/null`;
    return {
      ...{ handle: 'loader', input: child.stdin, output: child.stdout, registries: [], warnings: [] },
      env: { PATH: `${box.root}/bin`, SHELL: '/bin/sh', GIT_SSH_COMMAND: ssh },
      explainFailure: async () => 'The guest did not start.',
      stop: async () => void child.kill('SIGKILL'),
    };
  }
  const backend = { name: 'loader', isolated: true, attach };
  const sandbox = openSandbox(box, { backend, network: { allowHosts: [`${HOST}:${port}`] } });
  const { stdout, stderr } = await sandbox.exec(['git', 'ls-remote', url]);
  expect(stdout, stderr).toContain('refs/heads/main');
});

test("a token goes over TLS, also through the host's proxy, and only to a certificate that is trusted", async ({
  skip,
}) => {
  need({ openssl: 'openssl' }, skip);
  const box = scratch();
  makeRepositories(box, 'shop');
  box.sh(`openssl req -x509 -newkey rsa:2048 -nodes -keyout ../tls.key -out ../tls.pem -subj /CN=forge \
    -addext subjectAltName=IP:127.0.0.1,DNS:forge.test`);
  const server = await gitServer(box, { tls: { key: box.bytes('../tls.key'), cert: box.bytes('../tls.pem') } });
  // Whatever name it is asked for, this proxy leads to the test's server.
  const proxy = await listen(() => {});
  proxy.server.on('connect', (_request, client) => {
    const onward = connect(server.port, '127.0.0.1').on('error', () => {});
    client.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(onward).pipe(client);
  });
  async function push(origin, branch, env) {
    const url = `${origin}/team/shop.git`;
    const turns = [sh(`git clone -q ${url} ${branch} && git -C ${branch} push -q origin HEAD:agent/${branch}`)];
    const args = ['--json', '--git-remote', `${url},token=FORGE,push=agent/*`];
    const { model, stdout } = await runScript(box, turns, { args, env: { FORGE: TOKEN, ...env } });
    expect(stdout + model.requests.at(-1).raw).not.toContain(TOKEN);
    return model.requests.at(-1).body.messages.at(-1).content;
  }
  const trusting = { NODE_EXTRA_CA_CERTS: `${box.root}/tls.pem`, HTTPS_PROXY: proxy.url };
  expect(await push(server.url, 'a', {})).toContain('SELF_SIGNED_CERT');
  expect(await push('https://other.test', 'b', trusting)).toContain('CERT_ALTNAME_INVALID');
  expect(server.requests).toEqual([]);
  expect(await push(server.url, 'c', trusting)).toBe('[exit code 0]');
  expect(await push('https://forge.test', 'd', trusting)).toBe('[exit code 0]');
  expect(box.sh('git -C ../served/team/shop.git branch')).toContain('agent/c\n  agent/d\n');
  expect(box.sh(`grep -rl ${TOKEN} "$GLOVEBOX_HOME" . || true`)).toBe('');
});
