// The keys of an automation file that are flags of `run`. Its settings come from their one table, so a new one follows.
import { resolve } from 'node:path';
import type { Flags } from '../../api/setup.js';
import { choose } from '../../choices/option.js';
import { type Choices, OPTIONS } from '../../choices/options.js';
import { BadValue } from '../../choices/values.js';
import { MAX_ATTEMPTS } from '../../conversation/attempts/check.js';
import { isBranchName } from '../../sandbox/egress/git-remote.js';
import type { Keys } from './yaml-keys.js';

/** These name a file or a folder of the host. */
const PATHS = ['workspace', 'volume', 'dockerfile', 'mcp-config', 'openhands-settings'];
const REFUSED = {
  json: 'give --json to `glovebox automation run`.',
  server: 'add the file on that server, through its console or its API.',
};

const NO_SETTINGS = ['file', 'attach', 'branch', 'attempts', 'attempt-model'];
export const RUN_KEYS = [...OPTIONS.map(({ name }) => name), ...NO_SETTINGS, ...Object.keys(REFUSED)];

export interface RunFlags {
  /** The settings, as text. */
  flags: Flags;
  /** The same, read. */
  choices: Choices;
  /** Read at each run, after `task`. */
  taskFile?: string;
  attach: string[];
  /** Each run ends as a local branch: this, a dash, and the run's id. */
  branch?: string;
  /** `models` are those after the first. */
  attempts?: { count: number; models: Pick<Choices, 'model' | 'baseUrl'>[] };
}

export function readRunFlags(keys: Keys, folder: string | undefined): RunFlags {
  for (const [name, advice] of Object.entries(REFUSED)) {
    if (keys.has(name)) keys.refuse(name, `${name} does not belong in this file: ${advice}`);
  }
  const hostFile = (name: string) => (text: string) =>
    folder
      ? resolve(folder, text)
      : keys.refuse(name, `only a file from \`glovebox automation add\` can have ${name}.`);
  const settings = readSettings(keys, folder);
  const branch = keys.value('branch', branchName);
  if (branch && (keys.has('repository') || keys.has('issue')))
    keys.refuse('branch', 'branch is for a workspace. Did you mean base?');
  if (branch && settings.choices.checkpointBytes === null) {
    keys.refuse('checkpoints', 'a branch is made from checkpoints. Do not turn them off.');
  }
  return {
    ...settings,
    taskFile: keys.value('file', hostFile('file')),
    attach: keys.values('attach', hostFile('attach')),
    branch,
    attempts: readAttempts(keys),
  };
}

function readAttempts(keys: Keys): RunFlags['attempts'] {
  const count = keys.value('attempts', (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_ATTEMPTS) return Number(text);
    throw new BadValue(`a number from 1 to ${MAX_ATTEMPTS}`);
  });
  const models = keys.values('attempt-model', (text) => {
    const [model, baseUrl] = text.split(/,(.*)/);
    const choices: Choices = {};
    for (const option of OPTIONS) {
      const value = { model, 'base-url': baseUrl }[option.name];
      if (value) choose(choices, option, value, `${keys.at('attempt-model')} attempt-model`);
    }
    return choices;
  });
  if (models.length > 0 && models.length >= (count ?? 0)) {
    keys.refuse('attempt-model', `${models.length + 1} models need "attempts: ${models.length + 1}" or more.`);
  }
  if (count === undefined) return undefined;
  const clashing = ['repository', 'issue', 'branch'].find((name) => keys.has(name));
  if (clashing) keys.refuse('attempts', `attempts end in a workspace's files. Take out ${clashing}, or attempts.`);
  if (!keys.has('verify')) keys.refuse('attempts', 'attempts need verify, a command that tells which have succeeded.');
  return { count, models };
}

export function branchName(text: string): string {
  if (isBranchName(text)) return text;
  throw new BadValue("a branch's name");
}

function readSettings(keys: Keys, folder: string | undefined): Pick<RunFlags, 'flags' | 'choices'> {
  const flags: Flags = {};
  const choices: Choices = {};
  for (const option of OPTIONS.filter(({ name }) => keys.has(name))) {
    const { name, isList } = option;
    const read = (written: string) => {
      const text = folder && PATHS.includes(name) ? fromFolder(folder, written) : written;
      choose(choices, option, text, `${keys.at(name)} ${name}`);
      return text;
    };
    flags[name] = isList ? keys.values(name, read) : (keys.value(name, read) ?? '');
  }
  return { flags, choices };
}

/** Of a volume, only the part before its colon is the host's. */
function fromFolder(folder: string, text: string): string {
  return /^(~|none$)/i.test(text) ? text : text.replace(/^[^:]+/, (path) => resolve(folder, path));
}
