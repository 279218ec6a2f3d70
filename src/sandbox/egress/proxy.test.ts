import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../../test/support/loopback.js';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';
import { Journal } from './journal.ts';
import { EgressProxy } from './proxy.ts';

// Names are answered from a table, so that no test sends anything beyond its own loopback servers.
vi.mock('node:dns/promises', () => ({ lookup: vi.fn() }));
const NAMES = {
  'inner.example.com': ['127.0.0.1'],
  'pypi.org': ['127.0.0.1'],
  'two.example.com': ['127.0.0.2', '127.0.0.1'],
  'mixed.example.com': ['203.0.113.5', '127.0.0.1'],
};
beforeEach(() => {
  lookup.mockReset().mockImplementation(async (name) => NAMES[name].map((address) => ({ address, family: 4 })));
});

async function listenRaw(onConnection) {
  const server = createServer({ allowHalfOpen: true }, (socket) => onConnection(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

async function startProxy({ mode = 'public', allowHosts = [], registries = [], hostEnv = {} } = {}) {
  const events = [];
  const proxy = new EgressProxy({
    policy: { mode, allowHosts },
    named: registries,
    hostEnv,
    journal: new Journal((event) => events.push(event)),
  });
  onTestFinished(() => proxy.close());
  const port = await listenRaw((socket) => proxy.accept(socket));
  const open = () => connect({ port, host: '127.0.0.1', allowHalfOpen: true });
  return { proxy, events, open, ask: (bytes) => text(open().end(bytes)) };
}

const get = (url, headers = '') => `GET ${url} HTTP/1.1\r\n${headers}\r\n`;
const tunnel = (target) => `CONNECT ${target} HTTP/1.1\r\n\r\n`;
const echoServer = () =>
  listen((request, body, response) => response.end(JSON.stringify([request.url, request.headers, body])));

test("the host's loopback is refused in every spelling, with the way to allow it", async () => {
  let connections = 0;
  const port = await listenRaw(() => connections++);
  const { ask, events } = await startProxy();
  for (const host of ['127.0.0.1', '0x7f.1', '2130706433', '[::ffff:7f00:1]', 'INNER.example.com.']) {
    for (const request of [get(`http://${host}:${port}/`), tunnel(`${host}:${port}`)]) {
      expect(await ask(request)).toMatch(/^HTTP\/1.1 403 .*loopback address.*--allow-host /s);
    }
  }
  expect(connections).toBe(0);
  expect(events.filter(({ host }) => host === '127.0.0.1')).toHaveLength(6);
  expect(events[0]).toEqual({ type: 'network_refused', host: '127.0.0.1', port, reason: 'it is a loopback address' });
});

test('each request on one connection is checked, and a host is reported once', async () => {
  const [allowed, other] = [await echoServer(), await echoServer()];
  const { ask, events } = await startProxy({ mode: 'allowlist', allowHosts: [`127.0.0.1:${allowed.port}`] });
  const replies = await ask([allowed, other, allowed].map(({ url }) => get(`${url}/`)).join(''));
  expect(replies.match(/HTTP\/1.1 \d+/g)).toEqual(['HTTP/1.1 200', 'HTTP/1.1 403', 'HTTP/1.1 200']);
  expect(events.map(({ type }) => type).sort()).toEqual(['network_allowed', 'network_refused']);
});

test('a request keeps its path and body, and names the host that was checked', async () => {
  const { port } = await echoServer();
  const { ask } = await startProxy({ registries: [`inner.example.com:${port}`] });
  const headers = 'Host: other\r\nProxy-Authorization: x\r\nTransfer-Encoding: chunked\r\n';
  const reply = await ask(
    `DELETE http://inner.example.com:${port}/a/../%2f?q HTTP/1.1\r\n${headers}\r\n2\r\nhi\r\n0\r\n\r\n`,
  );
  const [path, received, body] = JSON.parse(/\[.*\]/.exec(reply)[0]);
  expect([path, received.host, received['proxy-authorization'], body]).toEqual([
    '/a/../%2f?q',
    `inner.example.com:${port}`,
    undefined,
    'hi',
  ]);
});

test('a name is resolved once, and each of its addresses is tried', async () => {
  const port = await listenRaw((socket) => socket.pipe(socket));
  const { ask } = await startProxy({ allowHosts: ['two.example.com'] });
  expect(await ask(`${tunnel(`two.example.com:${port}`)}early`)).toMatch(/^HTTP\/1.1 200 .*\r\n\r\nearly$/);
  expect(lookup).toHaveBeenCalledOnce();
  expect(await ask(tunnel(`unknown.example.com:${port}`))).toMatch(/^HTTP\/1.1 502 .*could not be resolved/s);
});

test('a wildcard or a preset opens public addresses only, and a preset only its own ports', async () => {
  // The host's proxy is a mock, so what is admitted goes no further.
  const asked = [];
  const upstream = await listen(() => {});
  upstream.server.on('connect', (request, socket) => {
    asked.push(request.url);
    socket.end('HTTP/1.1 200 OK\r\n\r\n');
  });
  const allowHosts = ['*.example.com', '@pypi', '@npm'];
  const { ask } = await startProxy({ mode: 'allowlist', allowHosts, hostEnv: { ALL_PROXY: upstream.url } });
  for (const host of ['inner.example.com', 'mixed.example.com', 'pypi.org']) {
    expect(await ask(tunnel(`${host}:443`))).toMatch(/^HTTP\/1.1 403 .*loopback address.*--allow-host [\w.]+:443/s);
  }
  expect(await ask(tunnel('registry.npmjs.org:22'))).toContain('not among the allowed hosts');
  expect(await ask(tunnel('index.crates.io:443'))).toContain('--allow-host @cargo');
  await ask(tunnel('registry.npmjs.org:443'));
  await ask(tunnel('far.example.com:8443'));
  expect(asked).toEqual(['registry.npmjs.org:443', 'far.example.com:8443']);
});

test('a name that is not allowed is never looked up, and "none" allows nothing', async () => {
  const closed = await startProxy({
    mode: 'none',
    allowHosts: ['inner.example.com'],
    registries: ['inner.example.com:1'],
  });
  for (const { ask } of [closed, await startProxy({ mode: 'allowlist' })]) {
    expect(await ask(tunnel('inner.example.com:1'))).toMatch(/^HTTP\/1.1 403/);
  }
  expect(lookup).not.toHaveBeenCalled();
});

test("the host's proxy is used with its password, and is never asked for a private target", async () => {
  const asked = [];
  const upstream = await listen((request, _body, response) => {
    asked.push(request.url);
    response.end(request.headers['proxy-authorization'] === `Basic ${btoa('me:made-up')}` ? 'page' : 'who?');
  });
  upstream.server.on('connect', (request, socket) => {
    asked.push(request.url);
    socket.end('HTTP/1.1 200 OK\r\n\r\ntunnel');
  });
  const { ask } = await startProxy({ hostEnv: { ALL_PROXY: `http://me:made-up@127.0.0.1:${upstream.port}` } });
  expect(await ask(get('http://far.example.com/x'))).toMatch(/page$/);
  expect(await ask(tunnel('far.example.com:443'))).toMatch(/tunnel$/);
  for (const host of ['inner.example.com', 'mixed.example.com', 'intranet', 'db.internal']) {
    expect(await ask(tunnel(`${host}:443`))).toMatch(/^HTTP\/1.1 403/);
  }
  expect(asked).toEqual(['http://far.example.com/x', 'far.example.com:443']);
});

test('a server that misbehaves costs only its own request', async () => {
  const { ask } = await startProxy({ allowHosts: ['127.0.0.1'] });
  for (const reply of [
    '',
    'nonsense',
    'HTTP/1.1 099 Odd\r\n\r\n',
    'HTTP/1.1 101 X\r\nupgrade: x\r\nconnection: upgrade\r\n\r\n',
  ]) {
    const port = await listenRaw((socket) => socket.resume().end(reply));
    expect(await ask(get(`http://127.0.0.1:${port}/`))).toMatch(/^HTTP\/1.1 502/);
  }
});

test('garbage is answered or dropped, and the proxy goes on', async () => {
  const { ask } = await startProxy({ mode: 'none' });
  const pieces = fc.constantFrom(
    'GET ',
    'CONNECT ',
    'http://',
    'a',
    ':',
    '1',
    '/',
    '[',
    ' HTTP/1.1',
    '\r\n',
    '\r\n\r\n',
    '\0',
    'ÿ',
  );
  const survives = async (bytes) => void expect(await ask(bytes).catch(() => '')).toMatch(/^(HTTP\/1.1 4|$)/);
  await fc.assert(fc.asyncProperty(fc.string({ unit: pieces }), survives), { seed: 1 });
  await survives(get('http://a/', `x: ${'y'.repeat(70_000)}\r\n`));
  await survives(get('http://a/').repeat(500));
  expect(await ask(get('/'))).toContain('This is an HTTP proxy');
  expect(await ask(tunnel('a'))).toContain('This is an HTTP proxy');
});

test('a client that does not read holds the server back, and closing ends both', async () => {
  const size = 64 * 1024 * 1024;
  const servers = [];
  const port = await listenRaw((socket) => {
    servers.push(socket.resume());
    socket.write(Buffer.alloc(size));
  });
  const { open, ask, proxy } = await startProxy({ allowHosts: ['127.0.0.1'] });
  const client = open().on('error', () => {});
  client.write(tunnel(`127.0.0.1:${port}`));
  await once(client, 'readable');
  for (let round = 0; round < 100; round++) await ask(get('/'));
  expect(servers[0].writableLength).toBe(size);
  proxy.close();
  await vi.waitFor(() => expect(servers[0].destroyed).toBe(true), 30_000);
  client.destroy();
});

test('from a real sandbox, git clones from an allowed server and from no other', async () => {
  const box = scratch();
  box.sh(`git init -q ../origin; cd ../origin; head -c 3M /dev/urandom > big; git add .
    git -c user.name=a -c user.email=a@example.com commit -qm first; git update-server-info`);
  const serve = (request, _body, response) => {
    const file = `../origin/.git${request.url.split('?')[0]}`;
    response.writeHead(box.has(file) ? 200 : 404).end(box.has(file) ? box.bytes(file) : '');
  };
  const [allowed, other] = [await listen(serve), await listen(serve)];
  const sandbox = openSandbox(box, { network: { mode: 'public', allowHosts: [`inner.example.com:${allowed.port}`] } });
  const clone = ({ port }) => sandbox.exec(['git', 'clone', `http://inner.example.com:${port}/`, `copy-${port}`]);
  expect(await clone(allowed)).toMatchObject({ exitCode: 0 });
  expect(box.bytes(`copy-${allowed.port}/big`).equals(box.bytes('../origin/big'))).toBe(true);
  expect((await clone(other)).stderr).toContain('--allow-host');
});
