// Records the baseline in the background, while the agent may already be at work. That is sound because a file
// counts only if its ctime, taken after it was read, is from before the sandbox. Nothing inside can set a ctime back.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../host/folders.js';
import { COMMAND_FOLDERS, fileFact, recordFacts, settingFact } from './baseline.js';
import { parseSettings } from './config-file.js';
import type { OpenFolder } from './open-folder.js';
import { readPins } from './pins.js';
import { isGitFolder, type Walk, walkTree } from './walk.js';

/** Most repositories lie near the top. This many folders are read while the sandbox starts, the nearest first. */
const NEAR_FOLDERS = 100;
const NEAR_DEPTHS = [1, 2, 3];
const BULKY = /\/(node_modules|\.venv|\.git\/.+)$/;
/** The whole tree is left until the first request is on its way, even on a busy machine. */
const PAUSE_MS = 1500;

export interface SurveyOptions {
  workspace: string;
  /** When the agent could first write, in milliseconds since the epoch. */
  since: number;
  env: Environment;
  /** The file to add the facts to. */
  baseline: string;
  signal: AbortSignal;
  pauseMs?: number;
}

export async function surveyGit(options: SurveyOptions): Promise<void> {
  const { workspace, env, signal, pauseMs = PAUSE_MS } = options;
  const surveyed = new Set<string>();
  const onCandidate = (folder: OpenFolder): void => {
    if (!surveyed.has(folder.path)) surveyFolder(folder, options);
    surveyed.add(folder.path);
  };
  const pass = async (skips: Walk['skips']): Promise<void> => {
    // The audit reports what cannot be read.
    const walk = { foldersPerBreath: 1, signal, skips, onCandidate, onError: () => {} };
    for (const root of readPins(workspace, env).writable) await walkTree(root, walk);
  };
  let budget = NEAR_FOLDERS;
  for (const limit of NEAR_DEPTHS) {
    await pass((path, depth) => {
      if (path.endsWith('/.git')) return false;
      return depth > limit || BULKY.test(path) || budget-- <= 0;
    });
  }
  await sleep(pauseMs, undefined, { signal, ref: false });
  await pass(() => false);
}

function surveyFolder(folder: OpenFolder, { since, baseline }: SurveyOptions): void {
  const isOld = (parent: OpenFolder, name: string): boolean =>
    (parent.inspect(name)?.ctimeMs ?? Number.POSITIVE_INFINITY) <= since;
  const record = (name: string, readFacts: () => string[] = () => []): void => {
    const before = folder.inspect(name);
    const facts = before ? [fileFact(folder, name), ...readFacts()] : [];
    if (!before || (before.ctimeMs <= since && isOld(folder, name))) recordFacts(baseline, folder, name, facts);
  };

  if (!folder.inspect('.git')?.isDirectory()) record('.git');
  if (!isGitFolder(folder)) return;
  record('commondir');
  for (const name of ['config', 'config.worktree']) {
    record(name, () => (parseSettings(folder.read(name) ?? '') ?? []).map(settingFact));
  }
  for (const [name, commandsIn] of Object.entries(COMMAND_FOLDERS)) {
    record(name, () => {
      if (!folder.inspect(name)?.isDirectory()) return [];
      const inner = folder.open(name);
      try {
        return inner.entries().flatMap(({ name: file }) => {
          const facts = commandsIn(inner, file);
          return isOld(inner, file) ? facts : [];
        });
      } finally {
        inner.close();
      }
    });
  }
}
