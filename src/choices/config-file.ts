// The user's config file: YAML, with a flag's name for each key.
import { isMap, isScalar, isSeq } from 'yaml';
import { UsageError } from '../host/errors.js';
import { plainKey } from '../host/options.js';
import { shorten } from '../host/text.js';
import { choose } from './option.js';
import { type Choices, OPTIONS } from './options.js';
import { readTextFile } from './text-file.js';
import { readYaml } from './yaml-text.js';

const MAX_BYTES = 64 * 1024;
/** A default workspace would send `glovebox run` to a folder that the user is not looking at. */
const KEYS = OPTIONS.filter((option) => option.name !== 'workspace');

export async function readConfigFile(path: string): Promise<Choices> {
  const { document, place: at } = readYaml(await readTextFile(path, MAX_BYTES), path);
  const { contents } = document;
  if (contents === null || (isScalar(contents) && contents.value === '')) return {};
  if (!isMap(contents)) throw new UsageError(`${at(contents)} write "name: value" on each line.`);

  const choices: Choices = {};
  const seen = new Set<string>();
  for (const { key, value } of contents.items) {
    const place = at(key);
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
