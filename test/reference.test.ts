// docs/reference.md is made from the code. After a change of a flag or a limit: npx vitest run test/reference -u
import { expect, test } from 'vitest';
import { conversationOptions } from '../src/choices/assemble.js';
import { choose } from '../src/choices/option.js';
import { OPTIONS } from '../src/choices/options.js';
import { resolveParts } from '../src/conversation/parts.js';
import { resolveSettings } from '../src/conversation/settings.js';
import { Model } from '../src/model/model.js';
import { NAMES } from '../src/server/sign-in/settings.js';
import { reference, splitDefault } from './support/manual/reference.js';
import { INTERNAL_VARIABLES, SDK_OPTIONS, VARIABLES } from './support/manual/settings.js';
import { numberIn, SOURCES } from './support/manual/source.js';
import { scratch } from './support/scratch.js';

test('the reference has the commands, flags and limits of the code', async () => {
  await expect(reference()).toMatchFileSnapshot('../docs/reference.md');
});

test('it names the SDK option of each setting', () => {
  expect(Object.keys(SDK_OPTIONS)).toEqual(OPTIONS.map(({ name }) => name));
});

test('it has each variable of ours that the code reads, and none that it does not', () => {
  // The names of the variables for sign-in and traces are put together from their parts.
  const signIn = Object.entries(NAMES).flatMap(([kind, names]) => names.map((name) => `GLOVEBOX_${kind}_${name}`));
  const code = [...SOURCES.values(), ...signIn].join('\n');
  const listed = VARIABLES.flatMap(({ names }) => names);
  const ours = code.match(/\bGLOVEBOX_[A-Z_]*[A-Z]\b|(?<=\benv\.)LLM_[A-Z_]+/g);
  expect(ours.filter((name) => !listed.includes(name) && !INTERNAL_VARIABLES.test(name))).toEqual([]);
  expect(listed.filter((name) => !code.includes(name.replace(/^OTEL_/, '')))).toEqual([]);
});

/** Defaults that are left out of the stored settings, and filled in where they are used. */
const LATE_DEFAULTS = {
  retries: numberIn('model/endpoint', 'retries'),
  'model-timeout': numberIn('model/endpoint', 'timeoutSeconds'),
  'delegation-depth': numberIn('delegation/', 'DEFAULT_DEPTH'),
  'kube-storage': numberIn('kubernetes/', 'DEFAULT_STORAGE'),
  pids: numberIn('sandbox/', 'DEFAULT_PIDS'),
};
/** Those that no value stands for, or that only a far machine shows. */
const UNSTORED = /^(?:openhands-settings|cpus|hosted-|kube-policy)/;

test('to give a setting its stated default changes nothing', () => {
  const { env, workspace } = scratch();
  const settingsOf = (choices) => {
    const options = conversationOptions(choices, new Model('openai/gpt-4o', { env }));
    return resolveSettings(options, resolveParts(options, undefined, env), undefined, env);
  };
  const plain = { workspace, verify: 'true' };
  const stated = OPTIONS.map((option) => ({ option, ...splitDefault(option.help) }));
  const checked = stated.filter(({ option, byDefault }) => /^\S+$/.test(byDefault) && !UNSTORED.test(option.name));
  expect(checked.length).toBeGreaterThan(20);
  for (const { option, byDefault } of checked) {
    const chosen = {};
    choose(chosen, option, byDefault, option.name);
    if (option.name in LATE_DEFAULTS) expect(Object.values(chosen), option.name).toEqual([LATE_DEFAULTS[option.name]]);
    else expect(settingsOf({ ...plain, ...chosen }), option.name).toEqual(settingsOf(plain));
  }
});
