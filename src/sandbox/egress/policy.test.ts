import { expect, test } from 'vitest';
import { UsageError } from '../../host/errors.ts';
import { checkAllowHost, isNamed } from './policy.ts';

test.each([
  [' Example.COM. ', 'example.com'],
  ['example.com:80', 'example.com:80'],
  ['*.Example.com:8443', '*.example.com:8443'],
  ['bücher.example', 'xn--bcher-kva.example'],
  ['0x7f.1', '127.0.0.1'],
  ['2130706433:81', '127.0.0.1:81'],
  ['0:0::1', '[::1]'],
  ['[::1]:8080', '[::1]:8080'],
])('%j is written %s', (text, spelling) => {
  expect(checkAllowHost(text)).toBe(spelling);
});

test.each([
  '',
  '*',
  'https://example.com',
  'example.com/x',
  'a b',
  'a,b',
  'me@example.com',
  'a:0',
  'a:65536',
  'a.*.com',
  '*.1.2',
  'a'.repeat(254),
])('%j is refused', (text) => {
  expect(() => checkAllowHost(text)).toThrow(UsageError);
});

test.each([
  ['example.com', 'example.com', true],
  ['example.com:443', 'example.com', true],
  ['example.com:80', 'example.com', false],
  ['example.com', 'a.example.com', false],
  ['*.example.com', 'a.b.example.com', true],
  ['*.example.com', 'example.com', false],
  ['*.example.com', 'badexample.com', false],
])('%s names %s on port 443: %s', (entry, host, expected) => {
  expect(isNamed({ host, port: 443 }, [entry])).toBe(expected);
});
