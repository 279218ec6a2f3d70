import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../../test/support/loopback.js';
import { proxyFor, proxyHeaders, tunnelThrough } from './upstream-proxy.js';

const chosen = (env, host = 'api.example.com', protocol = 'https:') =>
  proxyFor({ protocol, host, port: 443 }, env)?.origin;

test('the variable for the scheme wins over all_proxy, and lower case over upper', () => {
  const env = { https_proxy: 'http://a:1', HTTPS_PROXY: 'http://b:2', ALL_PROXY: 'https://c:3' };
  expect(chosen(env)).toBe('http://a:1');
  expect(chosen({ ...env, https_proxy: '' })).toBe('http://b:2');
  expect(chosen(env, 'example.com', 'http:')).toBe('https://c:3');
  expect(chosen({ http_proxy: 'http://a:1' })).toBeUndefined();
  expect(chosen({ https_proxy: 'me:word@proxy.example:3128' })).toBe('http://proxy.example:3128');
});

test.each([
  ['*', 'api.example.com', true],
  ['example.com', 'API.example.com.', true],
  ['other.org, .example.com', 'example.com', true],
  ['*.example.com', 'api.example.com', true],
  ['example.com', 'badexample.com', false],
  ['example.com:443', 'example.com', true],
  ['example.com:8443', 'example.com', false],
  ['10.0.0.0/8', '10.2.3.4', true],
  ['10.0.0.0/8', '11.2.3.4', false],
  ['10.0.0.0/99,10.0.0.0/', '10.2.3.4', false],
  ['3.4', '10.2.3.4', false],
  ['fd00::/8', '[fd12::1]', true],
  ['[fd12::1]:443', 'fd12:0::1', true],
  ['', 'localhost', true],
  ['', 'app.localhost', true],
  ['', '127.8.9.1', true],
  ['', '[::1]', true],
  ['', '::ffff:127.0.0.1', true],
  [',', 'example.com', false],
])('with NO_PROXY "%s", %s is dialled directly: %s', (NO_PROXY, host, direct) => {
  expect(chosen({ https_proxy: 'proxy:1', NO_PROXY }, host)).toBe(direct ? undefined : 'http://proxy:1');
});

test.each([
  ['socks5://me:hunter2@proxy:1080', /all_proxy names a socks5 proxy/],
  ['http://me:hunter2#@proxy:1080', /all_proxy is not a URL/],
])('%s is refused without showing the password', (all_proxy, cause) => {
  expect(() => chosen({ all_proxy })).toThrow(cause);
  expect(() => chosen({ all_proxy })).not.toThrow(/hunter2/);
});

test('credentials are decoded before they are sent', () => {
  expect(proxyHeaders(new URL('http://proxy'))).toEqual({});
  expect(proxyHeaders(new URL('http://me:p%40ss%@proxy'))).toEqual({
    'proxy-authorization': `Basic ${btoa('me:p@ss%')}`,
  });
});

async function proxyThat(answer) {
  const { server, port } = await listen(() => {});
  server.on('connect', (request, socket) => {
    onTestFinished(() => void socket.destroy());
    answer(request, socket);
  });
  return { server, proxy: new URL(`http://me:hunter2@127.0.0.1:${port}`) };
}

test('a tunnel names its destination and loses none of the first bytes', async () => {
  const { proxy } = await proxyThat((request, socket) =>
    socket.end(`HTTP/1.1 200 OK\r\n\r\n${request.url} ${request.headers['proxy-authorization']}`),
  );
  expect(await text(await tunnelThrough(proxy, '2001:db8::1', 22))).toBe(
    `[2001:db8::1]:22 Basic ${btoa('me:hunter2')}`,
  );
});

test('a refused tunnel says what to check', async () => {
  const { proxy } = await proxyThat((_request, socket) => socket.end('HTTP/1.1 407 No\r\n\r\n'));
  const error = await tunnelThrough(proxy, 'example.test', 443).catch((error) => error);
  expect(error.message).toMatch(/answered 407 when asked for example.test:443. Check the user name/);
  expect(error.message).not.toContain('hunter2');
});

test('a tunnel that never opens can be cancelled', async () => {
  const { server, proxy } = await proxyThat(() => {});
  const stop = new AbortController();
  const tunnel = tunnelThrough(proxy, 'example.test', 443, stop.signal);
  await once(server, 'connect');
  stop.abort(new Error('enough'));
  await expect(tunnel).rejects.toThrow('enough');
});
