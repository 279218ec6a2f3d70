// Keeps a file's time at the last moment when this process was alive. A sandbox dies with it, so after a crash
// that time divides what the agent may have written from what only the user can have.
import { type ChildProcess, spawn } from 'node:child_process';
import { statSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';

const BEAT_MS = 1000;
/** One beat, and time for the sandbox to die. */
const GRACE_MS = 3000;

/** Returns the function that stops it. */
export function startHeartbeat(file: string): () => void {
  writeFileSync(file, '');
  let witness: ChildProcess | undefined;
  const timer = setInterval(() => {
    try {
      // Not at once, since it would add to the start-up time.
      witness ??= startWitness(file);
      writeFileSync(file, '');
    } catch {
      // The next beat tries again, and the witness stamps the end.
    }
  }, BEAT_MS).unref();
  return () => {
    clearInterval(timer);
    witness?.kill('SIGKILL');
  };
}

/** The latest time at which the sandbox can have written. With no heartbeat on record, that is any time. */
export function lastAlive(file: string): number {
  return (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Number.POSITIVE_INFINITY) + GRACE_MS;
}

/** A process that is suspended, as by Ctrl-Z, has no beat while its sandbox runs on. This stamps its real end. */
function startWitness(file: string): ChildProcess {
  const witness = spawn('/bin/sh', ['-c', 'read _; test -e "$0" && : > "$0"', file], {
    cwd: '/',
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // Without it, the beats still cover every other crash.
  witness.on('error', () => {});
  witness.unref();
  if (witness.stdin instanceof Socket) witness.stdin.unref();
  return witness;
}
