// Reads sub-agents from Markdown files with front matter, as OpenHands and Claude Code write them. No file can name an
// endpoint or a key, or loosen a policy. One that cannot be read is named and skipped.

import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf, UsageError } from '../host/errors.js';
import { plainKey } from '../host/options.js';
import { decodeText, encodingFault, revealInvisible, shorten } from '../host/text.js';
import type { Model } from '../model/model.js';
import { splitFrontMatter } from './front-matter.js';
import { listFolder } from './guidance.js';
import type { Place } from './skills/library.js';
import { readOwnFile } from './skills/own.js';
import { ownSubagentFolders, SUBAGENT_FOLDERS } from './skills/places.js';
import { checkSubagent, MAX_SUBAGENTS, type Subagent } from './subagents.js';

const MAX_BYTES = 256 * 1024;
/** As `plain` writes them. The last two are only for show elsewhere. */
const KEYS = [
  ...['name', 'description', 'tools', 'model', 'readonly', 'permissionmode', 'maxiterationperrun', 'maxbudgetperrun'],
  ...['color', 'examples'],
];
const RESTRICTION = /^(tools|read[-_]?only|permission[-_]?mode):/m;
const CONFIRM: Record<string, Subagent['confirm']> = { alwaysconfirm: 'always', confirmrisky: 'risky' };

/** The user's own come first, so that a repository cannot put a looser one in the place of one of those. */
export async function readSubagents(place: Place, model: Model | undefined): Promise<Subagent[]> {
  const { sandbox, env, writable, warn } = place;
  const found: Subagent[] = [];
  const readAll = async (folder: string, names: string[], isUsers: boolean) => {
    const paths = names.filter(isDefinition).map((name) => join(folder, name));
    if (paths.length > MAX_SUBAGENTS) warn(`Only the first ${MAX_SUBAGENTS} sub-agents of ${folder} are read.`);
    for (const path of paths.sort().slice(0, MAX_SUBAGENTS)) {
      const length = MAX_BYTES + 1;
      try {
        const bytes = await (isUsers ? readOwnFile(path, writable, length) : sandbox.files.read(path, { length }));
        found.push(parseSubagent(bytes, { path, model, isUsers, warn: (text) => warn(`${path}: ${text}`) }));
      } catch (error) {
        warn(`${path} is left out. ${messageOf(error)}`);
      }
    }
  };
  for (const folder of ownSubagentFolders(env)) {
    await readAll(folder, await readdir(folder).catch(() => []), true);
  }
  for (const { path, entries } of place.folders.toReversed()) {
    for (const folder of SUBAGENT_FOLDERS.filter((each) => entries.some(({ name }) => name === dirname(each)))) {
      const names = (await listFolder(sandbox, join(path, folder))).entries.map(({ name }) => name);
      await readAll(join(path, folder), names, false);
    }
  }
  return found;
}

function isDefinition(name: string): boolean {
  return /^[^.].*\.md$/i.test(name) && name.toLowerCase() !== 'readme.md';
}

interface Source {
  path: string;
  model: Model | undefined;
  /** Only the user's own files may choose a model: one with no known price would be outside the budget. */
  isUsers: boolean;
  warn(text: string): void;
}

export function parseSubagent(bytes: Buffer, source: Source): Subagent {
  if (bytes.length > MAX_BYTES) throw new UsageError('It must be a file of at most 256 KB.');
  const written = decodeText(bytes);
  const fault = encodingFault(written, bytes);
  if (fault) throw new UsageError(`It ${fault}`);
  const { fields, body } = split(revealInvisible(written), source);
  const text = (key: string) => {
    const value = fields.get(key) ?? '';
    if (typeof value === 'string') return value.trim() || undefined;
    throw new UsageError(`Its \`${key}\` takes one plain value.`);
  };
  const number = (key: string) => (text(key) === undefined ? undefined : Number(text(key)?.replace(/^\$/, '')));
  if (body === '') throw new UsageError('It has no instructions. Write them below the front matter.');
  return checkSubagent({
    name: text('name') ?? basename(source.path).slice(0, -'.md'.length),
    description: text('description') ?? '',
    instructions: body,
    tools: toolsFrom(fields.get('tools')),
    readOnly: isYes(text('readonly')) || plain(text('permissionmode')) === 'plan',
    model: modelFrom(text('model'), source),
    limits: { iterations: number('maxiterationperrun'), budget: number('maxbudgetperrun') },
    confirm: confirmFrom(text('permissionmode'), source),
  });
}

/** `read_only`, `Read-Only` and `readOnly` are one word. */
function plain(word = ''): string {
  return plainKey(word);
}

function split(text: string, { warn }: Source): { fields: Map<string, unknown>; body: string } {
  const { fields: all, blank, body } = splitFrontMatter(text);
  // Either slip would give the sub-agent more than its author meant.
  if (blank.includes('tools'))
    throw new UsageError('Its `tools` is empty. Name some, or write [] for none or "*" for all.');
  const stray = Object.keys(all).length === 0 && RESTRICTION.exec(body)?.[1];
  if (stray)
    throw new UsageError(
      `Its \`${stray}\` is not in front matter. Start the file with that, between two lines of "---".`,
    );
  const unused = Object.keys(all).filter((key) => !KEYS.includes(plain(key)));
  if (unused.length > 0) warn(`a sub-agent's file cannot set ${shorten(unused.join(', '), 200)}, so that is ignored.`);
  return { fields: new Map(Object.entries(all).map(([key, value]) => [plain(key), value])), body: body.trim() };
}

function toolsFrom(value: unknown): string[] | undefined {
  if (value === undefined || value === '*') return undefined;
  const names: unknown = typeof value === 'string' ? value.split(/[,\s]+/) : value;
  if (Array.isArray(names) && names.every((name) => typeof name === 'string')) return names.filter(Boolean);
  throw new UsageError('Its `tools` must be a list of names.');
}

function isYes(word: string | undefined): boolean {
  if (['true', 'yes', 'on'].includes(plain(word))) return true;
  if (['', 'false', 'no', 'off'].includes(plain(word))) return false;
  throw new UsageError('Its `read_only` must be true or false.');
}

function confirmFrom(mode: string | undefined, { warn }: Source): Subagent['confirm'] {
  const word = plain(mode);
  if (Object.hasOwn(CONFIRM, word)) return CONFIRM[word];
  if (['', 'default', 'inherit', 'plan'].includes(word)) return undefined;
  if (!['neverconfirm', 'bypasspermissions', 'acceptedits', 'dontask'].includes(word)) {
    throw new UsageError('Its `permission_mode` must be always_confirm or confirm_risky.');
  }
  warn(`a file cannot loosen the conversation's policy, so ${mode} is ignored.`);
  return undefined;
}

function modelFrom(name: string | undefined, { model, isUsers, warn }: Source): Model | undefined {
  if (name === undefined || plain(name) === 'inherit') return undefined;
  if (isUsers && name.includes('/')) return model?.sibling(name);
  const why = isUsers ? 'a model is named as provider/model' : "a repository's file cannot choose a model";
  warn(`${why}, so this sub-agent uses its parent's.`);
  return undefined;
}
