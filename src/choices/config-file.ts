// The user's config file: YAML, with a flag's name for each key.

import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { UsageError } from '../host/errors.js';
import { plainKey } from '../host/options.js';
import { shorten } from '../host/text.js';
import { choose } from './option.js';
import { type Choices, OPTIONS } from './options.js';
import { readTextFile } from './text-file.js';

const MAX_BYTES = 64 * 1024;
/** A default workspace would send `glovebox run` to a folder that the user is not looking at. */
const KEYS = OPTIONS.filter((option) => option.name !== 'workspace');

export async function readConfigFile(path: string): Promise<Choices> {
  const lineCounter = new LineCounter();
  const text = await readTextFile(path, MAX_BYTES);
  // Every value stays text, as it would be in a flag. An error does not quote its line, which may hold a key.
  const { contents, errors } = parseDocument(text, { schema: 'failsafe', lineCounter, prettyErrors: false });
  const at = (offset = 0) => `${path}, line ${lineCounter.linePos(offset).line}:`;
  if (errors[0])
    throw new UsageError(`${at(errors[0].pos[0])} ${errors[0].message}. Write "name: value" on each line.`);
  if (contents === null || (isScalar(contents) && contents.value === '')) return {};
  if (!isMap(contents)) throw new UsageError(`${at(contents.range[0])} write "name: value" on each line.`);

  const choices: Choices = {};
  const seen = new Set<string>();
  for (const { key, value } of contents.items) {
    const place = at(isNode(key) ? key.range[0] : 0);
    const option = KEYS.find(({ name }) => plainKey(name) === plainKey(String(key)));
    if (!option) throw new UsageError(`${place} ${unknownKey(String(key))}`);
    if (seen.has(option.name)) throw new UsageError(`${place} ${option.name} is set twice. Keep one.`);
    seen.add(option.name);
    for (const item of option.isList && isSeq(value) ? value.items : [value]) {
      if (!isScalar(item)) throw new UsageError(`${place} ${option.name} takes one plain value.`);
      if (item.value !== '') choose(choices, option, String(item.value), `${place} ${option.name}`);
    }
  }
  return choices;
}

function unknownKey(key: string): string {
  if (plainKey(key).endsWith('key')) return 'a key does not belong in this file. Put it in LLM_API_KEY.';
  return `there is no setting "${shorten(key, 40)}". The settings are ${KEYS.map(({ name }) => name).join(', ')}.`;
}
