// A language model behind one call, and the model that stands in for it when it has given up.
import type { Reply } from '../events/reply.js';
import type { ModelSettings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import type { Access } from './access/access.js';
import { type CompleteOptions, Endpoint } from './endpoint.js';
import { ModelError } from './failures.js';
import type { ModelRequest } from './messages.js';
import { type Bounds, givenKey, type ModelOptions, settingsOf } from './options.js';
import { parseModelName } from './providers.js';

export type { CompleteOptions, ModelOptions };

/** Going back at every step would wait out the same retries each time, and lose the fallback's prompt cache. */
const FALLBACK_MINUTES = 15;

export class Model {
  readonly name: string;
  readonly settings: ModelSettings;
  /** @internal */
  readonly bounds: Bounds | undefined;
  readonly #endpoint: Endpoint;
  readonly #fallback: Model | undefined;
  readonly #keys: Pick<ModelOptions, 'apiKey' | 'keySource' | 'env'>;
  #fallsBackUntil = 0;

  constructor(name: string, options: ModelOptions = {}) {
    this.name = name;
    this.settings = settingsOf(name, options);
    this.#endpoint = new Endpoint(this.settings, givenKey(options), options.env ?? process.env, options.bounds);
    this.bounds = options.bounds;
    this.#fallback = options.fallback;
    this.#keys = { apiKey: options.apiKey, keySource: options.keySource, env: options.env };
  }

  /**
   * The environment gives only keys: the address is the one in the settings. LLM_API_KEY reaches the fallback only if
   * that has the same provider and address. Otherwise it takes LLM_FALLBACK_API_KEY, or its provider's usual variable.
   */
  static fromSettings(settings: ModelSettings, { env = process.env }: { env?: Environment } = {}): Model {
    const { name, fallback, ...options } = settings;
    const keys = { ...env, LLM_BASE_URL: undefined };
    if (!fallback) return new Model(name, { ...options, env: keys });
    const sharesAccount =
      fallback.baseUrl === settings.baseUrl && parseModelName(fallback.name).provider === parseModelName(name).provider;
    const second = new Model(fallback.name, {
      ...fallback,
      apiKey: env.LLM_FALLBACK_API_KEY,
      env: sharesAccount ? keys : { ...keys, LLM_API_KEY: undefined },
    });
    return new Model(name, { ...options, fallback: second, env: keys });
  }

  /** @internal Another model. Only one of the same provider has this one's address and key. */
  sibling(name: string): Model {
    const { bounds } = this;
    if (bounds?.allows(name) === false)
      throw new UsageError(`The server's policy does not allow ${name}. Use another.`);
    const { baseUrl, retries, timeoutSeconds } = this.settings;
    const { apiKey, keySource, env = process.env } = this.#keys;
    const isSameProvider = parseModelName(name).provider === parseModelName(this.name).provider;
    const account = isSameProvider
      ? { baseUrl, apiKey, keySource, env }
      : { env: { ...env, LLM_API_KEY: undefined, LLM_BASE_URL: undefined } };
    return new Model(name, { ...account, retries, timeoutSeconds, bounds });
  }

  /** @internal Its address and key, for a gateway that sends another program's requests. */
  get access(): Access {
    return this.#endpoint.access;
  }

  /** @internal The name of the model that will answer next. */
  get answering(): string {
    return (this.#standIn ?? this).name;
  }

  /** In tokens, for the model that will answer next, as far as it is known without waiting. */
  get knownWindow(): number | undefined {
    return (this.#standIn ?? this.#endpoint).knownWindow;
  }

  /** The catalogue is slow to load, so it has a say only once the first request has left. */
  contextWindow(): Promise<number | undefined> {
    return (this.#standIn ?? this.#endpoint).contextWindow();
  }

  /** @internal Loads the code that the first request needs, for a caller who has something else to wait for. Sends nothing. */
  warmUp(): void {
    this.#endpoint.warmUp();
  }

  /** Rejects with a `ModelError`, or with the signal's reason. */
  async complete(request: ModelRequest, options: CompleteOptions = {}): Promise<Reply> {
    if (!this.#fallback) return this.#endpoint.complete(request, options);
    const [first, second] = this.#standIn ? [this.#fallback, this.#endpoint] : [this.#endpoint, this.#fallback];
    try {
      return await first.complete(request, options);
    } catch (error) {
      // A request that is too long is for the caller to shorten: the next one would be longer still.
      if (!(error instanceof ModelError) || error.isTooLong) throw error;
      const isFallingBack = second === this.#fallback;
      this.#fallsBackUntil = isFallingBack ? Date.now() + FALLBACK_MINUTES * 60_000 : 0;
      const plan = isFallingBack ? `${second.name} for ${FALLBACK_MINUTES} minutes` : second.name;
      await options.onWarning?.(`Going on with ${plan}, because ${first.name} gave up. ${error.message}`);
      return second.complete(request, options);
    }
  }

  get #standIn(): Model | undefined {
    return Date.now() < this.#fallsBackUntil ? this.#fallback : undefined;
  }
}
