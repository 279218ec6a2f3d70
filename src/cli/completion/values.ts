// What a flag or an argument takes. Its placeholder says whether that is a path: FILE, DIR, <file> and the like.
import type { Command, Option } from 'commander';
import { TEMPLATES } from '../../automation/definition/templates.js';
import { OPTIONS } from '../../choices/options.js';
import { BENCHMARKS } from '../../eval/benchmarks/benchmarks.js';
import { defaultTools } from '../../tools/default-tools.js';
import { SCRIPTS } from './shells.js';

export interface Values {
  words?: readonly string[];
  paths?: 'files' | 'folders';
}

const FILES = /^(?:FILE|PATHS?|IMAGE|HOST:GUEST.*)$/i;
const FOLDERS = /^(?:DIR|REPOSITORY)$/i;

const wordsOfSetting = (name: string) => OPTIONS.find((option) => option.name === name)?.words ?? [];
const TOOLS = defaultTools().flatMap(({ name }) => (name === 'finish' ? [] : [name]));

/** What neither a placeholder nor the table of settings says, by command and then flag or earlier arguments. */
export const OWN_VALUES = new Map<string, Values>([
  ['mcp', { words: ['list', 'login', 'logout'] }],
  ['serve --role', { words: ['all', 'server', 'worker'] }],
  ['serve --log-format', { words: ['text', 'json'] }],
  ['user', { words: ['list', 'add', 'remove', 'link', 'token', 'tokens', 'role', 'revoke'] }],
  ['user --role', { words: ['admin', 'member', 'viewer'] }],
  [
    'automation',
    { words: ['add', 'list', 'template', 'show', 'run', 'history', 'pause', 'resume', 'cancel', 'remove'] },
  ],
  ['automation add', { paths: 'files' }],
  ['automation template', { words: TEMPLATES.map(({ name }) => name) }],
  ['eval run', { words: Object.keys(BENCHMARKS), paths: 'files' }],
  ['eval run --agent', { words: [...wordsOfSetting('agent'), 'reference', 'null'] }],
  ['eval compare <a>', { paths: 'folders' }],
  ['eval compare <b>', { paths: 'folders' }],
  ['confirm <mode>', { words: wordsOfSetting('confirm') }],
  ['export --format', { words: ['glovebox', 'atif'] }],
  ['completion', { words: [...SCRIPTS.keys()] }],
]);

export function flagValues(command: Command, flag: Option): Values {
  const own = OWN_VALUES.get(`${nameOf(command)} ${flag.long}`);
  if (own) return own;
  if (flag.name() === 'disable-tool') return { words: TOOLS };
  const placeholder = /<(.*)>/.exec(flag.flags)?.[1] ?? '';
  const words = /^[a-z]+\|/.test(placeholder) ? placeholder.split('|') : wordsOfSetting(flag.name());
  return { words, paths: pathsFor(placeholder) };
}

export function argumentValues(command: Command, given: string[]): Values {
  const all = command.registeredArguments;
  const next = all[given.length] ?? all.find(({ variadic }) => variadic);
  if (!next) return {};
  const name = nameOf(command);
  const own = OWN_VALUES.get([name, ...given].join(' ')) ?? OWN_VALUES.get(`${name} <${next.name()}>`);
  return own ?? { paths: pathsFor(next.name()) };
}

function pathsFor(placeholder: string): Values['paths'] {
  if (FILES.test(placeholder)) return 'files';
  return FOLDERS.test(placeholder) ? 'folders' : undefined;
}

/** Without the program's, as in `eval run`. */
function nameOf(command: Command): string {
  return command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
}
