// One rented machine. Its id is kept on disk from the first moment, so that a later process can adopt or remove it.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { SandboxSettings } from '../../../events/settings.js';
import { GloveboxError, UsageError } from '../../../host/errors.js';
import type { Environment } from '../../../host/folders.js';
import { isUnsynced, newName } from '../remote/attach.js';
import type { Watch } from '../remote/machine.js';
import { readRecord, writeRecord } from '../remote/record.js';
import { AgentServer } from './agent-server.js';
import { CallFailed, Endpoint } from './endpoint.js';
import { cloudApi, type RentalService, runtimeApi, type State } from './services.js';
import { isLoopback, KEY_VARIABLE, safeUrl } from './settings.js';

/** So long, a machine that is still starting counts as progress. Pulling an image is slow. */
const PATIENCE_MS = 300_000;
const FIRST_POLL_MS = 100;
const LAST_POLL_MS = 5000;
/** So long, a service that fails is asked again to end the billing. */
const INSIST_MS = 10_000;
const KEY = /^[!-~]{1,4096}$/;
const FILE = 'rental.json';

const Terms = z.object({
  url: z.string(),
  api: z.enum(['runtime', 'cloud']),
  /** Of the conversation's folder there. */
  name: z.string().regex(/^[\w-]+$/),
  /** Absent while nothing is rented. */
  id: z.string().optional(),
  /** That of the machine on which a sandbox last ran. No other holds anything worth keeping. */
  usedId: z.string().optional(),
  /** From when it is opened until it is given back. So a kill leaves this set. */
  isBilled: z.boolean().optional(),
});
type Terms = z.infer<typeof Terms>;

export function termsIn(folder: string): Terms | undefined {
  return readRecord(join(folder, FILE), Terms);
}

export class Rental {
  readonly address: string;
  #folder: string;
  #terms: Terms;
  #hostEnv: Environment;
  #api: Endpoint;
  #service: RentalService;
  /** The service gave no answer to the request for a machine, and may yet start one. */
  #isInDoubt = false;

  constructor(folder: string, terms: Terms, hostEnv: Environment) {
    const url = new URL(terms.url);
    const key = hostEnv[KEY_VARIABLE]?.trim() ?? '';
    if (!KEY.test(key)) throw new UsageError(`Set ${KEY_VARIABLE} to your key for ${url.host}.`);
    const isCloud = terms.api === 'cloud';
    const headers = { [isCloud ? 'authorization' : 'x-api-key']: isCloud ? `Bearer ${key}` : key };
    this.address = url.host;
    this.#folder = folder;
    this.#terms = terms;
    this.#hostEnv = hostEnv;
    this.#api = new Endpoint({ url, key, headers, hostEnv, keyAdvice: `Check ${KEY_VARIABLE}.` });
    this.#service = isCloud ? cloudApi(this.#api) : runtimeApi(this.#api);
  }

  get name(): string {
    return this.#terms.name;
  }

  get id(): string | undefined {
    return this.#terms.id;
  }

  /** The sandbox last ran on another machine, which is gone. */
  get isReplacement(): boolean {
    return this.#terms.usedId !== undefined && !this.#isUsed;
  }

  get #isUsed(): boolean {
    return this.id === this.#terms.usedId;
  }

  /** Adopts the machine that is on record, resumes it, or rents one. */
  async open(settings: SandboxSettings, watch: Watch): Promise<AgentServer> {
    const { signal } = watch;
    watch.stage(`Renting a machine from ${this.address}`);
    this.#keep({ isBilled: true });
    const state = this.id ? await this.#service.look(this.id, signal) : undefined;
    const isBroken = state?.is === 'failed' && !(this.#isUsed && isUnsynced(this.#folder));
    if (isBroken) await this.remove();
    if (!state || state.is === 'gone' || isBroken) {
      signal.throwIfAborted();
      await this.#create(settings);
    }
    return this.#waitUntilReady(watch);
  }

  noteUse(): void {
    this.#keep({ usedId: this.id });
  }

  /** Ends the billing. False if that would lose work, as it does where a machine can only be deleted. */
  async release(): Promise<boolean> {
    const { id } = this;
    const { pause } = this.#service;
    if (!id) return true;
    if (pause && this.#isUsed) await insist(() => pause(id));
    else if (this.#isUsed && isUnsynced(this.#folder)) return false;
    else await this.remove();
    this.#keep({ isBilled: false });
    return true;
  }

  async exists(): Promise<boolean> {
    return this.id !== undefined && (await this.#service.look(this.id)).is !== 'gone';
  }

  async remove(): Promise<void> {
    const { id } = this;
    if (id) await insist(() => this.#service.remove(id));
    // A resume or a delete must still find one that comes up late.
    if (!this.#isInDoubt) this.#keep({ id: undefined });
  }

  /** Removes it for good. */
  async end(): Promise<void> {
    await this.remove();
    rmSync(join(this.#folder, FILE));
  }

  #keep(change: Partial<Terms>): void {
    this.#terms = { ...this.#terms, ...change };
    writeRecord(join(this.#folder, FILE), this.#terms);
  }

  async #create(settings: SandboxSettings): Promise<void> {
    this.#isInDoubt = false;
    // The record may name one that is gone.
    this.#keep({ id: undefined });
    try {
      // A service may not take the id of a stopped session again.
      await this.#service.create(newName(this.name), settings, (id) => this.#keep({ id }));
    } catch (error) {
      if (!(error instanceof CallFailed)) throw error;
      this.#isInDoubt = error.mayHaveActed;
      if (!this.#isInDoubt) {
        this.#keep({ id: undefined });
        throw error;
      }
      const advice = this.id ? 'Resume the conversation, or delete it.' : "Look in the service's own list.";
      throw new GloveboxError(`${error.message}\nA machine may start all the same, and be billed. ${advice}`);
    }
  }

  async #waitUntilReady({ signal, progress }: Watch): Promise<AgentServer> {
    const { id = '' } = this;
    const began = performance.now();
    let hasResumed = false;
    for (let wait = FIRST_POLL_MS; ; wait = Math.min(wait * 2, LAST_POLL_MS)) {
      let news: string;
      try {
        const state = await this.#service.look(id, signal);
        if (state.is === 'ready') return await this.#serverOf(state).whenHealthy(signal);
        news = `The machine is ${'detail' in state ? this.#api.quote(state.detail) : state.is}`;
        if (state.is === 'failed') {
          throw new GloveboxError(
            `${this.address} could not start ${id}. ${news}.\nCheck that the image holds OpenHands' agent server.`,
          );
        }
        if (state.is === 'paused' && !hasResumed) {
          await this.#service.resume(id, signal);
          hasResumed = true;
        }
      } catch (error) {
        if (!(error instanceof CallFailed && error.mayPass)) throw error;
        news = error.message;
      }
      if (wait === LAST_POLL_MS && performance.now() - began < PATIENCE_MS) progress(news);
      await sleep(wait, undefined, { signal });
    }
  }

  #serverOf(state: Extract<State, { is: 'ready' }>): AgentServer {
    const url = safeUrl(state.url);
    if (!url || (isLoopback(url) && !isLoopback(this.#api.url))) {
      throw new GloveboxError(`${this.address} named no https address for the machine. Tell whoever runs the service.`);
    }
    if (!KEY.test(state.key)) {
      throw new GloveboxError(
        `${this.address} gave no key for the machine, so anyone could use it. Tell whoever runs the service.`,
      );
    }
    return new AgentServer(url, state.key, this.#hostEnv);
  }
}

async function insist(call: () => Promise<void>): Promise<void> {
  const began = performance.now();
  for (let wait = FIRST_POLL_MS; ; wait *= 2) {
    try {
      return await call();
    } catch (error) {
      const isWorthIt = wait === FIRST_POLL_MS || performance.now() - began + wait < INSIST_MS;
      if (!(error instanceof CallFailed && error.mayPass && isWorthIt)) throw error;
    }
    await sleep(wait);
  }
}
