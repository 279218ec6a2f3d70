import { execFile } from 'node:child_process';

const TRIAL = ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', '/bin/sh', '-c', ':'];
const ANSWER_WITHIN_MS = 10_000;

/** Bubblewrap may be installed where the kernel or AppArmor refuses it. Only a trial tells. */
export function bubblewrapWorks(program: string): Promise<boolean> {
  return new Promise((resolve) => {
    execFile(program, TRIAL, { cwd: '/', env: {}, timeout: ANSWER_WITHIN_MS }, (error) => resolve(!error));
  });
}
