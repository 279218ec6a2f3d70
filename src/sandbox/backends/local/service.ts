// A service with no sandbox: a group of plain processes.
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../../host/errors.js';
import { kill } from '../../../host/processes.js';
import { lastCharacters } from '../../../host/text.js';
import type { Service, ServiceSpec } from '../../backend.js';
import { servicePrograms } from '../../mounts/service-programs.js';

const KEPT_CHARACTERS = 2000;

export async function startService(spec: ServiceSpec): Promise<Service> {
  const { shell, PATH } = servicePrograms(spec);
  mkdirSync(spec.store, { recursive: true, mode: 0o700 });
  const scratch = mkdtempSync(join(spec.store, 'scratch-'));
  const env = { ...spec.env, PATH, STORE: spec.store, TMPDIR: scratch };
  const child = spawn(shell, ['-c', spec.script], { cwd: '/', env, detached: true });
  let stderr = '';
  let isOver = false;
  child.stdin.on('error', () => {});
  child.stderr.setEncoding('utf8').on('data', (more: string) => {
    stderr = lastCharacters(stderr + more, KEPT_CHARACTERS);
  });
  const ended = new Promise<string | undefined>((resolve) => {
    child.on('close', (code) => resolve(code === 0 ? undefined : stderr.trim() || 'it ended without a message'));
    child.on('error', (error) => resolve(messageOf(error)));
  }).finally(() => {
    isOver = true;
    // What cannot be removed now goes with the conversation.
    return rm(scratch, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  });
  return {
    input: child.stdin,
    output: child.stdout,
    ended,
    async stop() {
      if (child.pid && !isOver) kill(-child.pid);
      child.stdout.destroy();
      await ended;
    },
  };
}
