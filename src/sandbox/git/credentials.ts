// Git's settings as an agent may see them.
import { join } from 'node:path';
import { type Environment, homeFolder } from '../../host/folders.js';
import { routeTo } from '../../host/programs.js';
import { readSmallFile } from '../small-file.js';
import { withoutCredentials } from '../user-settings.js';
import { formatSettings, isInclude, keyOf, parseSettings, pathIn, type Setting } from './config-file.js';
import { findRepository, foldersIn, type Repository, submodulesOf } from './repository.js';

export const MAX_SETTINGS_FILES = 500;
/** Credentials, and signing, which needs a key that stays outside. */
const WITHHELD = /^credential\.|\.(extraheader|cookiefile|proxy|gpgsign)$|\.[^.]*(token|pass(word)?|secret|apikey)$/;

export function withoutSecrets(setting: Setting): Setting[] {
  if (WITHHELD.test(keyOf(setting))) return [];
  const subsection = setting.subsection && withoutCredentials(setting.subsection);
  return [{ ...setting, subsection, value: withoutCredentials(setting.value) }];
}

/** The text to show in place of a file with these settings. Undefined if it may be seen as it is. */
export function maskFor(settings: Setting[] | undefined): string | undefined {
  const text = formatSettings((settings ?? []).flatMap(withoutSecrets));
  return settings && text === formatSettings(settings) ? undefined : text;
}

/** The files of settings of the repository around `folder` that hold credentials, by real path. It writes nothing. */
export function maskedSettings(folder: string, env: Environment): { path: string; text: string }[] {
  const found = findRepository(folder, env);
  if (!found || !('top' in found)) return [];
  return [...withIncluded(settingsFilesOf(found), env)].flatMap(([file, settings]) => {
    const path = routeTo(file)?.real;
    const text = maskFor(settings);
    return path && text !== undefined ? [{ path, text }] : [];
  });
}

export function settingsFilesOf({ common }: Repository): string[] {
  const folders = [common, ...foldersIn(join(common, 'worktrees')), ...submodulesOf(common)];
  return folders.flatMap((folder) => [join(folder, 'config'), join(folder, 'config.worktree')]);
}

/** These files and all that they include, present or not, each with its settings if they can be read. */
export function withIncluded(files: string[], env: Environment): Map<string, Setting[] | undefined> {
  const all = new Map<string, Setting[] | undefined>(files.map((file) => [file, undefined]));
  for (const file of all.keys()) {
    const settings = parseSettings(readSmallFile(routeTo(file)?.real ?? file) ?? '');
    all.set(file, settings);
    for (const { value } of settings?.filter(isInclude) ?? []) {
      const included = pathIn(file, value, homeFolder(env));
      if (!all.has(included) && all.size < files.length + MAX_SETTINGS_FILES) all.set(included, undefined);
    }
  }
  return all;
}
