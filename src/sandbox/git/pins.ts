// What the latest sandbox of a workspace could write, and what it could not. Kept where no agent reaches,
// because nothing in the workspace can show whether a repository is the user's or one that the agent made.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Environment, stateFolder } from '../../host/folders.js';
import { sha256 } from '../../host/hash.js';
import { writeSharedFile } from '../../host/whole-files.js';
import { readSmallFile } from '../small-file.js';
import { inspect } from './repository.js';

const Pins = z.object({
  /** The workspace, and its git folder if that lies outside it. */
  writable: z.array(z.string()),
  /** Each read-only path, with its ctime when it first became so. Any later change is the user's. */
  pinned: z.record(z.string(), z.number()),
});
export type Pins = z.infer<typeof Pins>;

export function readPins(workspace: string, env: Environment): Pins {
  try {
    return Pins.parse(JSON.parse(readSmallFile(recordFile(workspace, env)) ?? ''));
  } catch {
    return { writable: [workspace], pinned: {} };
  }
}

export function recordPins(workspace: string, env: Environment, writable: string[], paths: string[]): void {
  const earlier = readPins(workspace, env);
  const pinned = Object.fromEntries(paths.map((path) => [path, earlier.pinned[path] ?? writtenAt(path)]));
  const text = JSON.stringify({ writable, pinned });
  if (text === JSON.stringify(earlier)) return;
  const file = recordFile(workspace, env);
  writeSharedFile(file, text);
}

/** What is empty, such as a hooks folder that we have just made, holds nothing of an agent's. */
function writtenAt(path: string): number {
  const info = inspect(path);
  const isEmpty = info?.isDirectory() ? readdirSync(path).length === 0 : info?.size === 0;
  return !info || isEmpty ? 0 : info.ctimeMs;
}

function recordFile(workspace: string, env: Environment): string {
  return join(stateFolder(env), 'git-pins', `${sha256(workspace)}.json`);
}
