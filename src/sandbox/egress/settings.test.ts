import { expect, test } from 'vitest';
import { UsageError } from '../../host/errors.ts';
import { parsePort, parseService } from './forwards.ts';
import { mayPush } from './git-remote.ts';
import { checkAllowHost } from './policy.ts';
import { PRESETS } from './presets.ts';
import { checkNetwork, DEFAULT_NETWORK } from './settings.ts';

const SECRET = 'made_up_0a9f31c7';
const URL = 'https://example.com/team/shop.git';
const check = (given) => checkNetwork({ ...DEFAULT_NETWORK, ...given }, { FORGE: SECRET, SHORT: 'abc' });
const remote = (...gitRemotes) => ({ gitRemotes });

test('services and ports are read in each form', () => {
  expect(['DB.example:5432', '8000:10.0.0.5:80', '[::1]:6379'].map(parseService)).toEqual([
    { inside: 5432, host: 'db.example', port: 5432 },
    { inside: 8000, host: '10.0.0.5', port: 80 },
    { inside: 6379, host: '[::1]', port: 6379 },
  ]);
  expect(['3000', '8080:3000', '0:3000'].map((text) => parsePort(text).hostPort)).toEqual([3000, 8080, 0]);
});

test('settings that were checked pass again unchanged, as on resume', () => {
  const checked = check({
    allowHosts: ['@NPM'],
    services: ['db:5432'],
    ports: ['0:3000', '0:3001'],
    ...remote(`${URL},token=FORGE,user=oauth2,push=agent/*`),
  });
  expect(checked.allowHosts).toEqual(['@npm']);
  expect(check(checked)).toEqual(checked);
});

test("every preset's hosts are in the spelling that is compared", () => {
  for (const host of [...PRESETS.values()].flat()) expect(checkAllowHost(host)).toBe(host);
});

test.each([
  [{ allowHosts: ['@constructor'] }, '@npm, @pypi'],
  [{ services: ['db'] }, 'not a service'],
  [{ services: ['5432:5432'] }, 'not a service'],
  [{ services: ['db:80'] }, '8000:db:80'],
  [{ services: ['31280:db:80'] }, 'cannot have port 31280'],
  [{ services: ['a:5432', 'b:5432'] }, 'named twice'],
  [{ services: ['a:5432'], ports: ['0:5432'] }, 'named twice'],
  [{ services: ['a:5432'], mode: 'none' }, '"allowlist"'],
  [{ ports: ['0.0.0.0:80:80'] }, 'always on your loopback'],
  [{ ports: ['0'] }, 'not a port'],
  [{ ports: ['65536:80'] }, 'not a port'],
  [{ ports: ['0:31281'] }, "Glovebox's own"],
  [{ ports: ['8000:1', '8000:2'] }, 'named twice'],
  [{ ports: Array.from({ length: 33 }, (_, index) => `${index + 1}`) }, 'at most 32'],
  [remote(URL), 'needs one token='],
  [remote(`${URL},token=${SECRET}`), 'is not set'],
  [remote(`${URL},token=SHORT`), 'does not hold a token'],
  [remote(`${URL},${SECRET}`), 'takes only'],
  [remote(`https://${SECRET}@example.com/a,token=FORGE`), 'no user or password'],
  [remote(`${URL}?token=${SECRET},token=FORGE`), 'one repository'],
  [remote('https://example.com/,token=FORGE'), 'one repository'],
  [remote("https://example.com/a'b,token=FORGE"), 'one repository'],
  [remote('git@example.com:a.git,token=FORGE'), 'one repository'],
  [remote(`${URL},token=FORGE,push=refs/tags/*`), 'short name'],
  [remote(`${URL},token=FORGE,push=*/*`), 'at most one *'],
  [remote(`${URL},token=FORGE`, `${URL.slice(0, -4)},token=FORGE,push=a`), 'named twice'],
])('%j is refused, and no token is quoted', (given, reason) => {
  expect(() => check(given)).toThrow(UsageError);
  expect(() => check(given)).toThrow(reason);
  expect(() => check(given)).not.toThrow(SECRET);
});

test.each([
  ['agent/a/b', 'agent/*', true],
  ['agents', 'agent/*', false],
  ['aba', 'ab*ba', false],
  ['main', 'main', true],
  ['main', '*', false],
  ['Master', '*', false],
  ['refs/tags/v1', '*', false],
])('%s may be pushed under %s: %s', (branch, pattern, expected) => {
  expect(mayPush(branch, [pattern])).toBe(expected);
});
