import { once } from 'node:events';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { runScript } from '../../test/support/cli.js';
import { TOKEN } from '../../test/support/git-server.js';
import { listen } from '../../test/support/loopback.js';
import { openSandbox } from '../../test/support/sandbox.js';
import { scratch } from '../../test/support/scratch.js';
import { sh } from '../../test/support/scripted-model.js';
import { local } from './backends/local/local.ts';

const page = (text) => listen((_request, _body, response) => response.end(text));
const echoOn = (host) =>
  `require('net').createServer({ allowHalfOpen: true }, (s) => s.pipe(s)).listen(3000, '${host}')`;

test('a service appears on the loopback, and opens no other port of its host', async () => {
  const [service, other] = [await page('rows'), await page('other')];
  const sandbox = openSandbox(scratch(), {
    network: { mode: 'allowlist', services: [`5432:127.0.0.1:${service.port}`] },
  });
  const curl = async (...args) => (await sandbox.exec(['curl', '-s', ...args])).stdout;
  expect(await curl('http://localhost:5432')).toBe('rows');
  expect(await curl('--noproxy', '', 'http://localhost:5432')).toBe('rows');
  expect(await curl('--noproxy', '', other.url)).toContain('not among the allowed hosts');
  expect(sandbox.events).toContainEqual({ type: 'network_allowed', host: '127.0.0.1', port: service.port });
  sandbox.networkFailures();
  service.server.close();
  expect(await curl('http://localhost:5432')).toBe('');
  expect(sandbox.networkFailures()).toEqual([expect.stringMatching(`${service.port}: .*ECONNREFUSED`)]);
});

test('a published port carries bytes both ways, on 127.0.0.1 alone, and keeps its number over restarts', async () => {
  const sandbox = openSandbox(scratch(), { network: { mode: 'none', ports: ['0:3000'] } });
  await sandbox.start();
  const published = () => sandbox.events.filter(({ type }) => type === 'network_port_published');
  const [{ hostPort }] = published();
  const sent = Buffer.alloc(3_000_000, 'abcdefg');
  const echo = () => buffer(connect({ port: hostPort, host: '127.0.0.1', allowHalfOpen: true }).end(sent));
  expect(await buffer(connect(hostPort, '127.0.0.1'))).toHaveLength(0);
  await expect(once(connect(hostPort, '127.0.0.2'), 'connect')).rejects.toThrow('ECONNREFUSED');

  // The parent of a program is the guest, here in a throwaway sandbox.
  const loseGuest = () => expect(sandbox.exec(['sh', '-c', 'kill -9 $PPID; sleep 60'])).rejects.toThrow('lost');
  for (const restart of [loseGuest, () => sandbox.stop(), () => sandbox.stop()]) {
    sandbox.exec(['node', '-e', echoOn('127.0.0.1')]).catch(() => {});
    await vi.waitFor(async () => expect((await echo()).equals(sent)).toBe(true), 30_000);
    await restart();
  }
  expect(published()).toEqual([{ type: 'network_port_published', port: 3000, hostPort }]);
  await expect(echo()).rejects.toThrow('ECONNREFUSED');
});

test('a crowd of visitors to a published port leaves room for commands', async () => {
  const sandbox = openSandbox(scratch(), { network: { ports: ['0:3000'] } });
  await sandbox.shell.start(`node -e "${echoOn('127.0.0.1')}"`);
  const { hostPort } = sandbox.events.find(({ type }) => type === 'network_port_published');
  const visit = () =>
    new Promise((resolve) => {
      const socket = connect(hostPort, '127.0.0.1').on('error', () => {});
      socket.on('data', () => resolve(true)).on('close', () => resolve(false));
      socket.write('hello');
    });
  await vi.waitUntil(visit, 30_000);
  const served = await Promise.all(Array.from({ length: 300 }, visit));
  expect(served.filter(Boolean)).toHaveLength(127);
  expect(await sandbox.exec(['echo', 'room'])).toMatchObject({ stdout: 'room\n' });
});

test('a port that is taken is an error that names the way out', async () => {
  const { port } = await page('');
  const sandbox = openSandbox(scratch(), { network: { ports: [`${port}:3000`] } });
  await expect(sandbox.start()).rejects.toThrow(
    `Port ${port} of this machine is taken. Name another, or pass --port 0:3000`,
  );
});

test.each([{ services: ['db:5432'] }, { ports: ['3000'] }, { gitRemotes: ['http://127.0.0.1:1/a,token=A'] }])(
  'with no sandbox, %j is refused',
  (network) => {
    expect(() => openSandbox(scratch(), { backend: local(), network })).toThrow('need a sandbox');
  },
);

test('the model hears of its openings and of hidden refusals, and the user of the port', async () => {
  const { port } = await page('');
  const args = ['--service', `5432:127.0.0.1:${port}`, '--port', '0:3000', '--network', 'allowlist'];
  args.push('--git-remote', `http://127.0.0.1:${port}/shop.git,token=FORGE,push=agent/*`);
  const turns = [sh(`curl -s --noproxy '' https://127.0.0.2:${port}; true`), sh('echo next')];
  const { model, stdout, stderr } = await runScript(scratch(), turns, { args, env: { FORGE: TOKEN } });
  const { messages } = model.requests.at(-1).body;
  expect(messages[0].content).toContain(`127.0.0.1:5432 is 127.0.0.1:${port}.\n`);
  expect(messages[0].content).toContain('/shop.git (fetch, and push only to agent/*).');
  const [first, second] = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  expect(first).toContain(`[The sandbox may not connect to 127.0.0.2:${port}: it is not among the allowed hosts.`);
  expect(second).toBe('next\n[exit code 0]');
  expect(stdout + stderr).toMatch(/Port 3000 of the sandbox is at 127.0.0.1:\d+/);
});
