// Lets one process at a time do a piece of slow work. It only saves effort: the work must be safe if two do it anyway.
import { mkdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../host/errors.js';
import type { SandboxSpec } from '../backend.js';

const LOOK_EVERY_MS = 40;
const LOOKS_BETWEEN_LINES = 100;
const BEAT_MS = 2000;
const SILENT_MS = 30_000;

interface Waiting extends Pick<SandboxSpec, 'signal' | 'stage' | 'progress'> {
  /** The stage that is shown while another process has the turn. */
  text: string;
}

export async function inTurn<Result>(lock: string, waiting: Waiting, work: () => Promise<Result>): Promise<Result> {
  mkdirSync(dirname(lock), { recursive: true, mode: 0o700 });
  for (let looks = 0; !take(lock); looks += 1) {
    if (isAbandoned(lock)) rmSync(lock, { force: true });
    else if (looks === 0) waiting.stage(waiting.text);
    else if (looks % LOOKS_BETWEEN_LINES === 0) waiting.progress('The other process is still at work.');
    await sleep(LOOK_EVERY_MS);
    waiting.signal.throwIfAborted();
  }
  const beat = setInterval(() => touch(lock), BEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(beat);
    rmSync(lock, { force: true });
  }
}

export function touch(path: string): void {
  try {
    utimesSync(path, new Date(), new Date());
  } catch {
    // The time is only a hint to other processes.
  }
}

function take(lock: string): boolean {
  try {
    writeFileSync(lock, String(process.pid), { flag: 'wx' });
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

function isAbandoned(lock: string): boolean {
  try {
    if (Date.now() - statSync(lock).mtimeMs > SILENT_MS) return true;
    const pid = Number(readFileSync(lock, 'utf8'));
    if (pid > 0) process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}
