// OpenHands' agent server on the rented machine. We use its shell commands and its uploads, and none of its agents.
import { randomBytes } from 'node:crypto';
import type { Environment } from '../../../host/folders.js';
import type { Commands } from './commands.js';
import { ANYTHING, CallFailed, Endpoint } from './endpoint.js';

export class AgentServer {
  #endpoint: Endpoint;
  #key: string;

  constructor(url: URL, key: string, hostEnv: Environment) {
    const headers = { 'x-session-api-key': key };
    this.#endpoint = new Endpoint({ url, key, headers, hostEnv, keyAdvice: 'Try again, to get a new key.' });
    this.#key = key;
  }

  /** Any failure may pass, since the service's router learns of a machine late. */
  async whenHealthy(signal: AbortSignal): Promise<this> {
    await this.#endpoint.call('GET', 'health', ANYTHING, { signal, seconds: 10 }).catch((error: unknown) => {
      throw error instanceof CallFailed ? new CallFailed(error.message) : error;
    });
    return this;
  }

  async upload(path: string, content: Buffer, signal: AbortSignal): Promise<void> {
    const boundary = randomBytes(24).toString('hex');
    const head = `--${boundary}\r\nContent-Disposition: form-data; name="file"; filename="part"\r\n\r\n`;
    const bytes = Buffer.concat([Buffer.from(head), content, Buffer.from(`\r\n--${boundary}--\r\n`)]);
    const body = { type: `multipart/form-data; boundary=${boundary}`, bytes };
    await this.#endpoint.call('POST', `api/file/upload?${new URLSearchParams({ path })}`, ANYTHING, { body, signal });
  }

  /** A service pauses a machine that seems idle, and what comes over the socket does not count as use. */
  async showUse(signal: AbortSignal): Promise<void> {
    await this.#endpoint.call('POST', 'api/bash/start_bash_command', ANYTHING, { json: { command: ':' }, signal });
  }

  /** It keeps every command and its output on disk, and ours hold the frames. */
  async forgetCommands(signal?: AbortSignal): Promise<void> {
    await this.#endpoint.call('DELETE', 'api/bash/bash_events', ANYTHING, { signal, seconds: 10 });
  }

  /** The socket lasts until `signal` fires. */
  async connect(signal: AbortSignal): Promise<Commands> {
    const { openCommands } = await import('./commands.js');
    return openCommands(this.#endpoint, this.#key, signal);
  }
}
