// The ordinary package clients, in a real sandbox, against the registries that this machine is set up to use.
import { expect, test } from 'vitest';
import { openSandbox } from '../support/sandbox.js';
import { scratch } from '../support/scratch.js';

const PROJECT = {
  'pyproject.toml': '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "shop"\nversion = "1"\n',
  'shop.py': 'NAME = "shop"\n',
  'package.json': '{}',
};

/** The user's real home and variables, since their toolchains, registries and certificates are the subject. */
async function lastLineOf(script, { box = scratch(PROJECT), env = {} } = {}) {
  const sandbox = openSandbox(box, { hostEnv: { ...process.env, GLOVEBOX_HOME: box.env.GLOVEBOX_HOME, ...env } });
  const { exitCode, stdout, stderr } = await sandbox.exec(['bash', '-ec', script]);
  expect(exitCode, stderr).toBe(0);
  expect(sandbox.events.map(({ type }) => type)).toContain('network_allowed');
  return stdout.trim().split('\n').at(-1);
}

const USE_SIX = 'cd /; python3 -c "import six; print(six.__version__)"';

test('npm install', async () => {
  expect(await lastLineOf(`npm install is-number@7.0.0; node -p 'require("is-number")(1)'`)).toBe('true');
});

test('npm install -g', async () => {
  expect(await lastLineOf('npm install -g semver@7.6.3; semver -i minor 1.2.3')).toBe('1.3.0');
});

test('pip install', async () => {
  expect(await lastLineOf(`pip install six==1.15.0; ${USE_SIX}`)).toBe('1.15.0');
});

test("pip install, with the system's own Python", async () => {
  expect(await lastLineOf(`PATH=/usr/bin; python3 -m pip install six==1.15.0; ${USE_SIX}`)).toBe('1.15.0');
});

test('pip install -e', async () => {
  expect(await lastLineOf('pip install -e .; cd /; python3 -c "import shop; print(shop.NAME)"')).toBe('shop');
});

test('pip install, in a new virtual environment', async () => {
  const script = `python3 -m venv .venv; . .venv/bin/activate; pip install six==1.15.0; ${USE_SIX}`;
  expect(await lastLineOf(script)).toBe('1.15.0');
});

test("pip install, in the user's active virtual environment, which stays as it was", async () => {
  const box = scratch(PROJECT);
  box.sh('python3 -m venv ../active');
  const env = { VIRTUAL_ENV: `${box.root}/active`, PATH: `${box.root}/active/bin:${process.env.PATH}` };
  expect(await lastLineOf(`pip install six==1.15.0; ${USE_SIX}`, { box, env })).toBe('1.15.0');
  expect(box.sh('find ../active -name six.py -not -path "*/_vendor/*" -not -path "*/packages/*"')).toBe('');
});
