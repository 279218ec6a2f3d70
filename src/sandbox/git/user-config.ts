// The user's own git settings, and the few of them that a sandbox is given.
import { join } from 'node:path';
import { type Environment, homeFolder } from '../../host/folders.js';
import { routeTo } from '../../host/programs.js';
import type { Mount } from '../mounts/mounts.js';
import { readSmallFile } from '../small-file.js';
import { readUserFile } from '../user-settings.js';
import { formatSettings, isInclude, keyOf, parseSettings, pathIn, type Setting, settingValue } from './config-file.js';
import type { Repository } from './repository.js';

export const AGENT_AUTHOR = { name: 'Glovebox agent', email: 'agent@glovebox.invalid' };

/** Git's own limit. */
const MAX_INCLUDE_DEPTH = 10;
const PASSED_ON = /^((user|author|committer)\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol))$/;
const WILDCARDS: Record<string, string> = { '**/': '(.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };

// Tracking a remote branch would write to the pinned settings. Upkeep would prune what the sandbox cannot see.
const DEFAULTS = `[user]
\tname = ${AGENT_AUTHOR.name}
\temail = ${AGENT_AUTHOR.email}
[safe]
\tdirectory = *
[branch]
\tautoSetupMerge = false
[gc]
\tauto = 0
[maintenance]
\tauto = false
[core]
\texcludesFile = /etc/gitignore
`;

/** The files that the user's git reads in every repository, whether or not they exist. */
export function userConfigFiles(env: Environment): string[] {
  const own = [join(configFolder(env), 'config'), join(homeFolder(env), '.gitconfig')];
  return [env.GIT_CONFIG_SYSTEM || '/etc/gitconfig', ...(env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : own)];
}

/** `/etc/gitconfig` with the user's name and habits, and the files that they ignore everywhere. */
export function userGitMounts(env: Environment, workspace: string, gitFolder: string): Mount[] {
  const home = homeFolder(env);
  const settings = userConfigFiles(env).flatMap((file) => withIncludes(file, home, gitFolder, 0));
  const passedOn = settings.filter((setting) => PASSED_ON.test(keyOf(setting)));
  const ignoreFile = pathIn(
    join(configFolder(env), 'config'),
    settingValue(settings, 'core.excludesfile') ?? 'ignore',
    home,
  );
  return [
    { kind: 'text', path: '/etc/gitconfig', text: DEFAULTS + formatSettings(passedOn) },
    { kind: 'text', path: '/etc/gitignore', text: readUserFile(ignoreFile, workspace) },
  ];
}

/** Who the user's own commits in that repository are by. */
export function gitAuthor(env: Environment, { gitFolder, common }: Repository): { name: string; email: string } {
  const files = [...userConfigFiles(env), join(common, 'config')];
  const settings = files.flatMap((file) => withIncludes(file, homeFolder(env), gitFolder, 0));
  return {
    name: env.GIT_AUTHOR_NAME || settingValue(settings, 'user.name') || AGENT_AUTHOR.name,
    email: env.GIT_AUTHOR_EMAIL || settingValue(settings, 'user.email') || AGENT_AUTHOR.email,
  };
}

function configFolder(env: Environment): string {
  return join(env.XDG_CONFIG_HOME || join(homeFolder(env), '.config'), 'git');
}

function withIncludes(file: string, home: string, gitFolder: string, depth: number): Setting[] {
  const route = depth > MAX_INCLUDE_DEPTH ? undefined : routeTo(file);
  const settings = parseSettings((route && readSmallFile(route.real)) ?? '') ?? [];
  return settings.flatMap((setting) => {
    if (!isInclude(setting)) return [setting];
    const applies = setting.subsection === undefined || holds(setting.subsection, file, home, gitFolder);
    return applies ? withIncludes(pathIn(file, setting.value, home), home, gitFolder, depth + 1) : [];
  });
}

/** Of the conditions of `includeIf`, only `gitdir:` and `gitdir/i:` are understood. */
function holds(condition: string, file: string, home: string, gitFolder: string): boolean {
  const [, anyCase, written] = /^gitdir(\/i)?:(.+)$/.exec(condition) ?? [];
  if (!written) return false;
  const start = /^[~.]?\//.test(written) ? pathIn(file, written, routeTo(home)?.real ?? home) : `**/${written}`;
  const glob = written.endsWith('/') ? join(start, '**') : start;
  const pattern = glob.replace(/\*\*\/|\*\*|[*?.+^${}()|\\]/g, (part) => WILDCARDS[part] ?? `\\${part}`);
  try {
    return new RegExp(`^${pattern}$`, anyCase ? 'i' : '').test(gitFolder);
  } catch {
    return false;
  }
}
