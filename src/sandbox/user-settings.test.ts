import { expect, test } from 'vitest';
import { scratch } from '../../test/support/scratch.js';
import { userSettings, withoutCredentials } from './user-settings.ts';

const SECRET = 'made-up-secret-91b3';

test('registries are passed on, and their credentials are not', () => {
  const box = scratch({
    '../home/.npmrc': `\ufeffregistry=https://me:${SECRET}@npm.example.com/\r\n@shop:registry="http://shop.example.com:4873"\r\n//npm.example.com/:_authToken=${SECRET}\r\n`,
    '../home/.config/pip/pip.conf': `[global]\nindex-url = https://${SECRET}@pip.example.com/simple\nextra-index-url =\n  https://one.example.com/\n  https://two.example.com/?key=${SECRET}\n`,
    '../home/.cargo/config.toml': `[registry]\ntoken = "${SECRET}"\n[registries.own]\nindex = "sparse+https://crates.example.com/"\ntoken = "${SECRET}"\n`,
  });
  const env = { ...box.env, GOPROXY: `https://me:${SECRET}@go.example.com,direct`, NPM_TOKEN: SECRET };
  const settings = userSettings(env, box.workspace);
  expect(JSON.stringify(settings)).not.toContain(SECRET);
  expect(settings.env).toMatchObject({
    PIP_INDEX_URL: 'https://pip.example.com/simple',
    PIP_EXTRA_INDEX_URL: 'https://one.example.com/ https://two.example.com/',
    GOPROXY: 'https://go.example.com,direct',
  });
  const hosts = ['npm', 'pip', 'one', 'two', 'crates', 'go'].map((name) => `${name}.example.com:443`);
  expect(settings.registries).toEqual(expect.arrayContaining([...hosts, 'shop.example.com:4873']));
});

test("a workspace's own files open no host", () => {
  const box = scratch({ '.npmrc': 'registry=http://inner.example.com' });
  box.sh('ln -s "$PWD/.npmrc" ~/.npmrc');
  const fromNpm = { npm_execpath: '/usr/bin/npm', npm_config_registry: 'http://inner.example.com' };
  expect(userSettings({ ...box.env, ...fromNpm }, box.workspace).registries).not.toContain('inner.example.com:80');
});

test.each([
  ['https://me:p@ss@example.com/a@b', 'https://example.com/a@b'],
  ['HTTPS://token@example.com', 'HTTPS://example.com'],
  ['ssh://git@example.com/x', 'ssh://git@example.com/x'],
  ['ssh://git:word@example.com/x', 'ssh://git@example.com/x'],
  ['git@example.com:x/y', 'git@example.com:x/y'],
  ['https://example.com:8443/@scope', 'https://example.com:8443/@scope'],
])('%s is passed on as %s', (given, passed) => {
  expect(withoutCredentials(given)).toBe(passed);
});
