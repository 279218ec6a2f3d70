// The automation file. Its own keys are read here.
import { amount, BadValue, oneOf, orNone, wholeNumber } from '../../choices/values.js';
import { REPOSITORY_KEYS, type Repository, readRepository } from './repository.js';
import { RUN_KEYS, type RunFlags, readRunFlags } from './run-flags.js';
import { readTriggers, type Triggers, variableName } from './triggers.js';
import { Keys } from './yaml-keys.js';

const MAX_TASK_CHARACTERS = 200_000;
const MAX_REMEMBERED = 1000;
const OWN_KEYS = ['name', 'on', 'task', 'overlap', 'daily-budget', 'max-failures', 'notify'];
export const AUTOMATION_KEYS = [...OWN_KEYS, ...REPOSITORY_KEYS, ...RUN_KEYS];

export interface Notify {
  /** An address, or the name of the secret that holds one. */
  url: string;
  format?: 'json' | 'slack';
  /** The name of the secret that signs it. */
  secret?: string;
}

export interface Definition extends Triggers, RunFlags {
  name: string;
  task: string;
  repository?: Repository;
  overlap: 'queue' | 'skip' | 'allow';
  dailyBudget: number | null;
  maxFailures: number | null;
  notify?: Notify;
  /** Such as "Line 4:", for an error about that key. */
  at(key: string): string;
}

/** `path` is for the errors. With `folder`, relative paths start there. */
export function parseAutomation(source: string, { path, folder }: { path?: string; folder?: string } = {}): Definition {
  const keys: Keys = Keys.of(source, AUTOMATION_KEYS, path);
  const name = keys.value('name', checkName) ?? keys.refuse('name', 'name is missing. Add "name: nightly-deps".');
  const settings = readRunFlags(keys, folder);
  const repository = readRepository(keys);
  const triggers = readTriggers(keys, repository);
  const task = keys.value('task', String, { most: MAX_TASK_CHARACTERS }) ?? '';
  if (!task && !settings.taskFile) keys.refuse('task', 'task is missing. Say what the agent is to do.');
  if (keys.has('workspace') === (repository !== undefined)) {
    keys.refuse('workspace', 'give either workspace, a folder, or repository, a URL, which ends in a pull request.');
  }
  if (repository && (settings.choices.mode ?? 'mount') !== 'mount') {
    keys.refuse('mode', 'a repository is cloned for each run, so it has no mode. Take it out.');
  }
  const maxFailures = keys.value('max-failures', (text) => orNone(wholeNumber, text));
  return {
    name,
    task,
    repository,
    ...triggers,
    ...settings,
    overlap: keys.value('overlap', (text) => oneOf(['queue', 'skip', 'allow'], text)) ?? 'queue',
    dailyBudget: keys.value('daily-budget', (text) => orNone(amount, text)) ?? null,
    maxFailures: maxFailures === undefined ? 3 : maxFailures,
    notify: readNotify(keys),
    at: (key) => keys.at(key),
  };
}

const remembered = new Map<string, Definition>();

/** Of a stored file, which is looked at every second. */
export function definitionOf({ source, folder }: { source: string; folder?: string }): Definition {
  const key = `${folder ?? ''}\0${source}`;
  const definition = remembered.get(key) ?? parseAutomation(source, { folder });
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  remembered.set(key, definition);
  return definition;
}

/** It goes into a URL and a branch's name. */
function checkName(text: string): string {
  if (/^[a-z\d][\w-]{0,63}$/i.test(text)) return text.toLowerCase();
  throw new BadValue('up to 64 letters, digits, dashes and underscores');
}

function readNotify(keys: Keys): Notify | undefined {
  const own = keys.isMap('notify') ? keys.map('notify', ['url', 'format', 'secret']) : undefined;
  const url = (own ?? keys).value(own ? 'url' : 'notify', checkAddress, { isQuiet: true });
  if (!own) return url === undefined ? undefined : { url };
  return {
    url: url ?? own.refuse('url', 'notify needs a url.'),
    format: own.value('format', (text) => oneOf(['json', 'slack'], text)),
    secret: own.value('secret', variableName, { isQuiet: true }),
  };
}

function checkAddress(text: string): string {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if ((url && !url.username && !url.password) || /^[A-Z_][A-Z\d_]*$/.test(text)) return text;
  throw new BadValue('an http or https address with no password in it, or the NAME of a secret that holds one');
}
