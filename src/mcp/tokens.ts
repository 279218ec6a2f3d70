// The tokens of OAuth sign-ins: one private file for each server's URL, in the state folder, which no sandbox sees.
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { parseJson } from '../events/json.js';
import { codeOf } from '../host/errors.js';
import { type Environment, stateFolder } from '../host/folders.js';
import { sha256 } from '../host/hash.js';
import { writePrivateFile } from '../host/whole-files.js';
import { readSmallFile } from '../sandbox/small-file.js';

/** Whoever holds the lock gives up sooner, so an older one was left by a crash. */
export const LOCK_MS = 30_000;

const SignIn = z.object({
  /** The refresh token goes only here, whatever the MCP server may name later. */
  authorizationServer: z.string(),
  resource: z.string().optional(),
  client: z.object({
    client_id: z.string(),
    client_secret: z.string().optional(),
    token_endpoint_auth_method: z.string().optional(),
  }),
  accessToken: z.string(),
  refreshToken: z.string().optional(),
});
export type SignIn = z.infer<typeof SignIn>;

export class TokenFile {
  #path: string;

  constructor(url: URL, env: Environment) {
    this.#path = join(stateFolder(env), 'mcp-tokens', sha256(url.href));
  }

  read(): SignIn | undefined {
    return SignIn.safeParse(parseJson(readSmallFile(this.#path) ?? '')).data;
  }

  /** Only under the lock. */
  write(signIn: SignIn): void {
    writePrivateFile(this.#path, JSON.stringify(SignIn.parse(signIn)));
  }

  /** Whether there was one. */
  remove(): boolean {
    const wasThere = existsSync(this.#path);
    rmSync(this.#path, { force: true });
    return wasThere;
  }

  /** A refresh token may be good for one use, and a second use may end the sign-in. So processes take turns. */
  async locked<Value>(work: () => Value | Promise<Value>): Promise<Value> {
    const lock = `${this.#path}.lock`;
    mkdirSync(dirname(lock), { recursive: true, mode: 0o700 });
    while (!tryLock(lock)) await sleep(50);
    try {
      return await work();
    } finally {
      rmSync(lock, { force: true });
    }
  }
}

function tryLock(lock: string): boolean {
  try {
    writeFileSync(lock, '', { flag: 'wx' });
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
    const made = statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
    if (made !== undefined && Math.abs(Date.now() - made) > LOCK_MS) rmSync(lock, { force: true });
    return false;
  }
}
