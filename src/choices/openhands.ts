// What a user has set for OpenHands, as choices. It is loaded only if there is such a variable or file.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UsageError } from '../host/errors.js';
import { contains, openHandsFolder } from '../host/folders.js';
import { revealInvisible } from '../host/text.js';
import { type Translation, translate } from '../interop/openhands/settings/fields.js';
import { type FileSettings, readSettings } from '../interop/openhands/settings/file.js';
import { parseVolume } from '../sandbox/mounts/volumes.js';
import { placesOf } from '../sandbox/mounts/workspace.js';
import { keyEnvironment } from './choices.js';
import { choose } from './option.js';
import { type Choices, GROUPS, OPTIONS } from './options.js';
import { readTextFile } from './text-file.js';

const MAX_BYTES = 1024 * 1024;
/** Only the first is read, so that one's key cannot meet another's address. */
const SETTINGS_FILES = ['agent_settings.json', 'settings.json', 'config.toml'];
const WAY_OUT = 'Or leave it out with --openhands-settings none.';

export function fromVariables(names: readonly string[]): Choices {
  const fields = names.map((written) => ({ name: written.toLowerCase(), written, text: process.env[written] ?? '' }));
  const translation = translate(fields.filter(({ text }) => text.trim() !== ''));
  if (translation.unhonoured.length > 0)
    remark(`These variables have no effect: ${translation.unhonoured.join(', ')}.`);
  return choicesOf(translation.values, '');
}

/** The weakest source. `chosen` is what all the others come to. */
export async function fromFiles(chosen: Choices): Promise<Choices> {
  const { read, passedOver, mcpFile } = await readFiles(chosen);
  const mcpFiles = mcpFile ? [mcpFile] : undefined;
  if (!read) return { mcpFiles };
  const { path, values, unhonoured, mcpServers } = read;
  const own = choicesOf(values, `${path}: `);
  // What was set for its model is not for one that is chosen elsewhere.
  const isOfModel = (option: string) =>
    option === 'condenser-model' || GROUPS.Model?.some(({ name }) => name === option);
  const taken = chosen.model ? values.filter(({ option }) => !isOfModel(option)) : values;
  const choices = { ...choicesOf(taken, ''), mcpServers, mcpFiles, savedKey: keyOf(read, own) };
  const hasKey = keyEnvironment({ ...choices, ...chosen }) !== process.env;

  const used = [
    ...new Set(taken.map(({ option }) => option)),
    ...(hasKey ? ['key'] : []),
    ...(mcpServers ? ['MCP servers'] : []),
  ];
  if (used.length > 0) remark(`Unless set elsewhere, these come from ${path}: ${used.join(', ')}.`);
  if (unhonoured.length > 0) remark(`In ${path}, these have no effect: ${unhonoured.join(', ')}.`);
  if (passedOver.length > 0) remark(`Not read: ${passedOver.join(', ')}. Choose one with --openhands-settings.`);
  return choices;
}

/** For a stored conversation, which has its settings but never its key. */
export async function savedKeyFor(choices: Choices): Promise<Choices['savedKey']> {
  const { read } = await readFiles(choices);
  return read && keyOf(read, choicesOf(read.values, `${read.path}: `));
}

function keyOf({ key }: FileSettings, { model, baseUrl }: Choices): Choices['savedKey'] {
  return key && model ? { key, model, baseUrl } : undefined;
}

async function readFiles(
  chosen: Choices,
): Promise<{ read?: FileSettings & { path: string }; passedOver: string[]; mcpFile?: string }> {
  const given = resolve(chosen.openHandsSettings ?? openHandsFolder(process.env));
  const isFolder = existsSync(`${given}/.`);
  const present = (names: string[]) => (isFolder ? names.map((name) => join(given, name)).filter(existsSync) : []);
  const [path, ...passedOver] = isFolder ? present(SETTINGS_FILES) : [given];
  const [mcpFile] = present(['mcp.json']);
  if (path === undefined) {
    if (mcpFile || !chosen.openHandsSettings) return { passedOver, mcpFile };
    throw new UsageError(`${given} has none of ${SETTINGS_FILES.join(', ')} and mcp.json. Name the file itself.`);
  }
  try {
    checkOutOfReach(path, chosen);
    const read = await readSettings(path, await readTextFile(path, MAX_BYTES));
    // A file can also put itself within reach.
    const volumes = read.values.flatMap(({ option, text }) => (option === 'volume' ? [text] : []));
    checkOutOfReach(path, { workspace: chosen.workspace, volumes });
    return { read: { ...read, path }, passedOver, mcpFile };
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${error.message} ${WAY_OUT}`) : error;
  }
}

/** It can set an endpoint and volumes. */
function checkOutOfReach(path: string, { workspace = '.', volumes = [] }: Choices): void {
  const writable = volumes.map(parseVolume).filter(({ access }) => access === 'rw');
  const folders = [workspace, ...writable.map(({ host }) => host)].flatMap(
    (folder) => placesOf(resolve(folder))[0] ?? [],
  );
  // No sandbox is given a folder that holds OpenHands' own, so a command may start in one, such as the home folder.
  const theirs = placesOf(openHandsFolder(process.env));
  const isGuarded = (folder: string, place: string) =>
    theirs.some((own) => contains(folder, own) && contains(own, place));
  const holder = folders.find((folder) =>
    placesOf(path).some((place) => contains(folder, place) && !isGuarded(folder, place)),
  );
  if (!holder) return;
  throw new UsageError(`${path} lies in ${holder}, where the agent can write. Copy it to a folder outside.`);
}

function choicesOf(values: Translation['values'], place: string): Choices {
  const choices: Choices = {};
  for (const { option: name, text, written } of values) {
    const option = OPTIONS.find((each) => each.name === name);
    if (option) choose(choices, option, text, place + written);
  }
  return choices;
}

function remark(text: string): void {
  process.stderr.write(`glovebox: ${revealInvisible(text)}\n`);
}
