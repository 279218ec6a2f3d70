// No checkpoint holds a `.git`, but git also takes orders from files of the work tree: hooks and settings that the
// user keeps there, programs that a setting names, and any folder that looks like a bare repository.
import { readlinkSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { homeFolder } from '../host/folders.js';
import { routeTo } from '../host/programs.js';
import { namesIn } from '../sandbox/backends/bubblewrap/host-view.js';
import { keyOf } from '../sandbox/git/config-file.js';
import { settingsFilesOf, withIncluded } from '../sandbox/git/credentials.js';
import { findRepository, submodulesOf } from '../sandbox/git/repository.js';
import { userConfigFiles } from '../sandbox/git/user-config.js';
import { placesOf } from '../sandbox/mounts/workspace.js';
import { inspect } from './inspect.js';
import { foldersOf, shown } from './paths.js';
import type { Place } from './service.js';
import type { Shell } from './shell.js';
import type { Difference } from './trees.js';

const MAX_LINKS = 40;
const MARKS = ['HEAD', 'commondir', 'objects', 'refs'];
const OF_GIT_FOLDER =
  /^(head|commondir|objects|refs|config|config\.worktree|hooks|rebase-merge|modules|worktrees)(\/|$)/i;
/** Settings whose value is a command. */
const COMMAND =
  /^(alias|pager)\.|\.(fsmonitor|editor|pager|askpass|gitproxy|clean|smudge|process|textconv|external|driver|helper|program|uploadpack|receivepack|difffilter|\w*(cmd|command))$|tool\.\*\.path$/;

/** Those of these changes that could make the user's git run what the agent wrote. */
export async function unsafeForGit(shell: Shell, place: Place, differences: Difference[]): Promise<Set<string>> {
  const paths = differences.map(({ path }) => path);
  const prefixes = [...new Set(paths.flatMap(prefixesOf))];
  const marks = prefixes.flatMap((prefix) => [...MARKS, '.git'].map((name) => prefix + name));
  const found = await inspect(shell, marks);
  // Some file systems take any case for the same name.
  const written = differences.flatMap(({ path, after }) => (after ? [...foldersOf(path), path] : []));
  const present = new Set([...found.keys(), ...written].map((path) => path.toLowerCase()));
  const isGitFolder = (prefix: string): boolean => {
    const has = (name: string): boolean => present.has(prefix.toLowerCase() + name);
    return has('head') && (has('commondir') || (has('objects') && has('refs')));
  };
  const tops = ['', ...prefixes.filter((prefix) => found.has(`${prefix}.git`))];
  const obeyed = [...new Set(tops)].flatMap((top) => obeyedIn(resolve(place.workspace, shown(top)), place));
  const guarded = new Set(obeyed.flatMap((path) => reachedBy(path)).map((path) => path.toLowerCase()));
  // A link in the place of a folder would lead git elsewhere.
  const onTheWay = new Set([...guarded].flatMap(foldersOf));
  const absolute = (path: string): string => join(place.workspace, shown(path)).toLowerCase();
  const isUnsafe = (path: string): boolean =>
    onTheWay.has(absolute(path)) ||
    [...foldersOf(path), path].some((each) => guarded.has(absolute(each))) ||
    prefixesOf(path).some((prefix) => isGitFolder(prefix) && OF_GIT_FOLDER.test(path.slice(prefix.length))) ||
    (guarded.has(place.workspace.toLowerCase()) && !path.includes('/'));
  return new Set(paths.filter(isUnsafe));
}

/** As `placesOf`, and also through a link whose target the agent has yet to make. */
function reachedBy(path: string, linksLeft = MAX_LINKS): string[] {
  const places = placesOf(path);
  const [real = path] = places;
  const missing = [...foldersOf(real).slice(1), real].find((each) => !routeTo(each));
  if (!missing || linksLeft === 0) return places;
  try {
    const target = resolve(dirname(missing), readlinkSync(missing), relative(missing, real));
    return [...places, ...reachedBy(target, linksLeft - 1)];
  } catch {
    return places;
  }
}

function prefixesOf(path: string): string[] {
  return ['', ...foldersOf(path).map((folder) => `${folder}/`)];
}

/** The files and folders from which git takes commands when it is run in `folder`. They need not exist. */
function obeyedIn(folder: string, { hostEnv }: Place): string[] {
  const found = findRepository(folder, hostEnv);
  const repository = found && 'top' in found ? found : undefined;
  const dotGit = join(folder, '.git');
  const common = repository?.common ?? routeTo(dotGit)?.real ?? dotGit;
  const top = repository?.top ?? folder;
  const files = withIncluded(
    [...userConfigFiles(hostEnv), ...settingsFilesOf({ top, gitFolder: common, common })],
    hostEnv,
  );
  const pathOf = (word: string): string =>
    resolve(
      top,
      word.replace(/^~(?=\/)/, () => homeFolder(hostEnv)),
    );
  const hooks = [common, ...submodulesOf(common)].map((each) => join(each, 'hooks'));
  const programs: string[] = [];
  for (const setting of [...files.values()].flatMap((settings) => settings ?? [])) {
    if (keyOf(setting) === 'core.hookspath' && setting.value) hooks.push(pathOf(setting.value));
    if (!COMMAND.test(keyOf(setting))) continue;
    const words = [setting.value, ...setting.value.split(/[\s"'!;&|()<>=]+/)].filter((word) => /[./]/.test(word));
    programs.push(...words.map(pathOf).filter((path) => namesIn(path) === undefined));
  }
  // Husky's hooks in `.husky/_` run those of the same name in `.husky`.
  const husky = hooks.filter((each) => basename(each) === '_').map((each) => dirname(each));
  const linked = hooks.flatMap((each) => (namesIn(each) ?? []).map((name) => join(each, name)));
  return [...files.keys(), ...hooks, ...husky, ...linked, ...programs];
}
