// One model at one address. Passing failures are waited out, and a request that the server turns down for its
// form is adapted; what is left reaches the caller as a `ModelError`.
import type { Delta } from '../events/events.js';
import type { Reply } from '../events/reply.js';
import type { ModelSettings } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import type { Environment } from '../host/folders.js';
import { counted, shorten, withCommas } from '../host/text.js';
import { secondsToWait, wait } from './backoff.js';
import { connectionTo, type Post } from './connection.js';
import { looksCut } from './cut-prompt.js';
import { exchange } from './exchange.js';
import { BrokenReply, classify, explain, type FailureKind, ModelError } from './failures.js';
import type { ModelRequest } from './messages.js';
import { findKey, type Key, parseBaseUrl } from './options.js';
import type { Listing } from './prices.js';
import type { Protocol, WireReply } from './protocol.js';
import { type ModelName, PROTOCOLS, parseModelName } from './providers.js';
import { Refusal } from './refusal.js';
import { type Draft, RequestWriter } from './request-writer.js';

export interface CompleteOptions {
  signal?: AbortSignal;
  onDelta?(delta: Delta): void;
  /** Called before the wait. The deltas so far belong to the attempt that failed. */
  onRetry?(retry: { attempt: number; waitSeconds: number; cause: string }): void | Promise<void>;
  /** Each kind of warning is given once. */
  onWarning?(text: string): void | Promise<void>;
}

interface Line {
  protocol: Protocol;
  post: Post;
  writer: RequestWriter;
}

const MAX_QUOTE_LENGTH = 600;
/** Anything shorter is a stand-in such as "none", and masking it would only garble the message. */
const SHORTEST_SECRET = 8;

export class Endpoint {
  readonly #settings: ModelSettings;
  readonly #key: Key | undefined;
  readonly #env: Environment;
  readonly #parsed: ModelName;
  readonly #base: URL;
  readonly #warned = new Set<string>();
  #line: Promise<Line> | undefined;
  #listing: Promise<Listing | undefined> | undefined;
  #listedWindow: number | undefined;
  #learntWindow: number | undefined;
  #hasEverAnswered = false;

  constructor(settings: ModelSettings, apiKey: string | undefined, env: Environment) {
    const { name, baseUrl } = settings;
    this.#parsed = parseModelName(name);
    const { provider } = this.#parsed;
    this.#base = parseBaseUrl(name, baseUrl || provider.url);
    this.#key = findKey(apiKey, provider, env);
    if (!this.#key && !baseUrl && !provider.keyIsOptional) {
      throw new UsageError(`${name} needs a key. Set LLM_API_KEY or ${provider.key}.`);
    }
    this.#env = env;
    this.#settings = settings;
  }

  get name(): string {
    return this.#settings.name;
  }

  /** A refusal outranks a setting that promised more. */
  get knownWindow(): number | undefined {
    const given = this.#settings.contextWindow;
    const learnt = this.#learntWindow;
    return given && learnt ? Math.min(given, learnt) : (given ?? learnt ?? this.#listedWindow);
  }

  async contextWindow(): Promise<number | undefined> {
    if (this.knownWindow === undefined) await this.#listing;
    return this.knownWindow;
  }

  /** Loads the code that the first request needs, for a caller who has something else to wait for. Sends nothing. */
  warmUp(): void {
    this.#line ??= this.#open();
    // The first request meets the same failure.
    this.#line.catch(() => {});
  }

  /** Rejects with a `ModelError`, or with the signal's reason. */
  async complete(request: ModelRequest, options: CompleteOptions = {}): Promise<Reply> {
    this.#line ??= this.#open();
    const line = await this.#line;
    let draft = line.writer.draft(request);
    let attempt = 1;
    for (;;) {
      const outcome = await this.#send(line, draft, options);
      if (!(outcome instanceof Error)) {
        line.writer.accepted(draft, outcome.usage);
        return this.#finish(outcome, request, options);
      }
      if (outcome instanceof Refusal) this.#learntWindow = outcome.window ?? this.#learntWindow;
      const kind = outcome instanceof Refusal ? classify(outcome) : outcome.kind;
      if (kind === 'filtered' || kind === 'malformed_call') {
        return this.#finish({ parts: [], ending: kind, detail: outcome.message }, request, options);
      }
      const revision = outcome instanceof Refusal ? line.writer.revise(draft, outcome, kind) : undefined;
      if (revision) {
        if (revision.warning) await this.#warn(revision.warning.topic, revision.warning.text, options);
        draft = revision.draft;
      } else {
        await this.#waitOrGiveUp(outcome, kind, attempt, options);
        attempt += 1;
      }
    }
  }

  async #open(): Promise<Line> {
    const { provider, id, dialect } = this.#parsed;
    const protocol = await PROTOCOLS[provider.protocol ?? 'chat']();
    const url = new URL(this.#base);
    url.pathname = protocol.path(url.pathname.replace(/\/+$/, ''));
    const recipient = { name: this.#settings.name, id, dialect, temperature: this.#settings.temperature };
    const post = await connectionTo(url, protocol.headers(this.#key?.value), this.#env);
    return { protocol, post, writer: new RequestWriter(protocol, recipient, this.#settings) };
  }

  async #send(line: Line, { body }: Draft, options: CompleteOptions): Promise<WireReply | Refusal | BrokenReply> {
    try {
      return await exchange({
        post: line.post,
        body,
        reader: line.protocol.reader((delta) => options.onDelta?.(delta)),
        timeoutSeconds: this.#settings.timeoutSeconds ?? 1200,
        signal: options.signal,
        // A failure to load is met again by whoever needs the price.
        onSent: () => void this.#loadListing().catch(() => undefined),
        onAnswered: () => {
          this.#hasEverAnswered = true;
        },
      });
    } catch (error) {
      if (error instanceof Refusal || error instanceof BrokenReply) return error;
      throw error;
    }
  }

  #loadListing(): Promise<Listing | undefined> {
    const { id, provider } = this.#parsed;
    this.#listing ??= import('./prices.js').then(({ listingFor }) => {
      const listing = listingFor(id, provider.prices, this.#base.href);
      this.#listedWindow = listing?.window;
      return listing;
    });
    return this.#listing;
  }

  async #finish(reply: WireReply, request: ModelRequest, options: CompleteOptions): Promise<Reply> {
    const { parts, ending, detail, usage } = reply;
    const cost = reply.cost ?? (usage && (await this.#loadListing())?.price(usage));
    if (usage && looksCut(request, usage.prompt)) {
      const text =
        `counted only ${counted(usage.prompt, 'token')} of a far longer prompt, so its server has probably cut it. ` +
        "Raise the server's context window: OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp.";
      await this.#warn('cut prompt', text, options);
    }
    return {
      type: 'reply',
      parts,
      ending,
      ...(detail && { detail: this.#quote(detail) }),
      model: this.#settings.name,
      ...(usage && { usage }),
      ...(cost !== undefined && { cost }),
    };
  }

  async #waitOrGiveUp(
    failure: Refusal | BrokenReply,
    kind: FailureKind,
    attempt: number,
    options: CompleteOptions,
  ): Promise<void> {
    const refusal = failure instanceof Refusal ? failure : undefined;
    const askedSeconds = refusal?.waitSeconds;
    const window = refusal?.window;
    const url = `${this.#base.origin}${this.#base.pathname.replace(/\/+$/, '')}`;
    const [what, nextStep] = explain(kind, { model: this.#settings.name, url, keySource: this.#key?.source, window });
    const status = refusal?.status ? ` (status ${refusal.status})` : '';
    const words = this.#quote(failure.message).replace(/\.$/, '');
    const cause = `${what}${status}${words && `: ${words}`}.`;
    const setback = {
      kind,
      attempt,
      retries: this.#settings.retries ?? 10,
      askedSeconds,
      hasEverAnswered: this.#hasEverAnswered,
    };
    const waitSeconds = secondsToWait(setback);
    if (waitSeconds === undefined) {
      const tries = attempt > 1 ? ` Gave up after ${attempt} attempts.` : '';
      const asked = askedSeconds ? ` It asks for a wait of ${withCommas(Math.ceil(askedSeconds))} s.` : '';
      throw new ModelError(kind, `${cause}${tries}${asked} ${nextStep}`, window);
    }
    await options.onRetry?.({ attempt, waitSeconds, cause });
    await wait(waitSeconds, options.signal);
  }

  async #warn(topic: string, text: string, { onWarning }: CompleteOptions): Promise<void> {
    if (!onWarning || this.#warned.has(topic)) return;
    this.#warned.add(topic);
    await onWarning(`${this.#settings.name} ${text}`);
  }

  /** A provider's words, fit to be logged. The key is masked before the cut, so that no part of it is left. */
  #quote(words: string): string {
    const key = this.#key?.value ?? '';
    const masked = key.length >= SHORTEST_SECRET ? words.replaceAll(key, '[key]') : words;
    return shorten(masked.replace(/[\s\p{Cc}]+/gu, ' ').trim(), MAX_QUOTE_LENGTH).toWellFormed();
  }
}
