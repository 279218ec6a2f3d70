// One model at one address. Passing failures are waited out, and a request that the server turns down for its
// form is adapted; what is left reaches the caller as a `ModelError`.
import type { Delta } from '../events/events.js';
import type { Reply, Usage } from '../events/reply.js';
import type { ModelSettings } from '../events/settings.js';
import type { Environment } from '../host/folders.js';
import { counted, shorten, withCommas } from '../host/text.js';
import { type Access, accessTo } from './access/access.js';
import { secondsToWait, wait } from './backoff.js';
import { CacheWatch } from './cache-watch.js';
import type { Post } from './connection.js';
import { looksCut } from './cut-prompt.js';
import { exchange } from './exchange.js';
import { BrokenReply, classify, explain, type FailureKind, ModelError } from './failures.js';
import type { ModelRequest } from './messages.js';
import type { Bounds, Key } from './options.js';
import type { Listing } from './prices.js';
import { withCallsRead } from './prompted.js';
import type { Protocol, WireReply } from './protocol.js';
import { type ModelName, PROTOCOLS, parseModelName } from './providers.js';
import { Refusal } from './refusal.js';
import { type Draft, RequestWriter } from './request-writer.js';

export interface CompleteOptions {
  signal?: AbortSignal;
  onDelta?(delta: Delta): void;
  /** Called before the wait. The deltas so far belong to the attempt that failed. */
  onRetry?(retry: { attempt: number; waitSeconds: number; cause: string }): void | Promise<void>;
  /** Each kind of warning is given once, but each change to or from a fallback is told. */
  onWarning?(text: string): void | Promise<void>;
}

interface Line {
  protocol: Protocol;
  post: Post;
  writer: RequestWriter;
}

interface Failure {
  error: Refusal | BrokenReply;
  kind: FailureKind;
  window: number | undefined;
}

const MAX_QUOTE_LENGTH = 600;
/** Anything shorter is a stand-in such as "none", and masking it would only garble the message. */
const SHORTEST_SECRET = 8;

export class Endpoint {
  readonly name: string;
  readonly #settings: ModelSettings;
  readonly #env: Environment;
  readonly #bounds: Bounds | undefined;
  readonly #model: ModelName;
  readonly #access: Access;
  readonly #warned = new Set<string>();
  readonly #cache = new CacheWatch();
  #line: Promise<Line> | undefined;
  #last: { route: string; url: URL } | undefined;
  #listing: Promise<Listing | undefined> | undefined;
  #listedWindow: number | undefined;
  #learntWindow: number | undefined;
  #hasEverAnswered = false;

  constructor(settings: ModelSettings, apiKey: Key | undefined, env: Environment, bounds?: Bounds) {
    this.#bounds = bounds;
    this.name = settings.name;
    this.#settings = settings;
    this.#env = env;
    this.#model = parseModelName(settings.name);
    this.#access = accessTo(this.#model, settings, apiKey, env);
  }

  get access(): Access {
    return this.#access;
  }

  /** A refusal outranks a setting that promised more. */
  get knownWindow(): number | undefined {
    const given = this.#settings.contextWindow ?? this.#model.provider.window;
    const learnt = this.#learntWindow;
    return given && learnt ? Math.min(given, learnt) : (given ?? learnt ?? this.#listedWindow);
  }

  async contextWindow(): Promise<number | undefined> {
    if (this.knownWindow === undefined) await this.#listing;
    return this.knownWindow;
  }

  warmUp(): void {
    this.#line ??= this.#open();
    // The first request meets the same failure.
    this.#line.catch(() => {});
  }

  async complete(request: ModelRequest, options: CompleteOptions): Promise<Reply> {
    this.#line ??= this.#open();
    const line = await this.#line;
    const { writer } = line;
    for (const text of writer.overruled) await this.#warn(text, text, options);
    let draft = await writer.draft(request);
    let attempt = 1;
    for (;;) {
      const outcome = await this.#send(line, draft, options);
      if (!(outcome instanceof Error)) {
        writer.accepted(draft, outcome.usage);
        return this.#finish(outcome, draft, options);
      }
      const refusal = outcome instanceof Refusal ? outcome : undefined;
      const kind = outcome instanceof Refusal ? classify(outcome, writer.tokensIn(draft)) : outcome.kind;
      if (kind === 'filtered' || kind === 'malformed_call') {
        return this.#finish({ parts: [], ending: kind, detail: outcome.message }, draft, options);
      }
      const window = refusal?.window ?? (kind === 'too_large' ? refusal?.tokensAMinute : undefined);
      this.#learntWindow = window ?? this.#learntWindow;
      const revision = refusal && writer.revise(draft, refusal, kind);
      if (revision) {
        if (revision.warning) await this.#warn(revision.warning.topic, revision.warning.text, options);
        draft = revision.draft;
      } else {
        await this.#waitOrGiveUp({ error: outcome, kind, window }, attempt, options);
        attempt += 1;
      }
    }
  }

  async #open(): Promise<Line> {
    const protocol = await PROTOCOLS[this.#model.protocol]();
    const { connectionTo } = await import('./connection.js');
    const post = await connectionTo(this.#access.base, this.#env, this.#bounds?.addressesOf);
    return { protocol, post, writer: new RequestWriter(protocol, this.#model, this.#settings) };
  }

  async #send(line: Line, draft: Draft, options: CompleteOptions): Promise<WireReply | Refusal | BrokenReply> {
    const { protocol, post } = line;
    const { body, recipient } = draft;
    const { base, credentials } = this.#access;
    const url = this.#urlOf(protocol.path(base.pathname.replace(/\/+$/, ''), recipient));
    try {
      const headers = { ...protocol.headers?.(recipient), ...(await credentials?.headers(url, body, options.signal)) };
      return await exchange({
        post,
        target: { url, headers },
        body,
        framing: protocol.framing,
        reader: protocol.reader((delta) => options.onDelta?.(delta)),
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

  #urlOf(route: string): URL {
    if (this.#last?.route === route) return this.#last.url;
    const [path = '', query] = route.split('?');
    const url = new URL(this.#access.base);
    url.pathname = path;
    for (const [field, value] of new URLSearchParams(query)) url.searchParams.set(field, value);
    this.#last = { route, url };
    return url;
  }

  #loadListing(): Promise<Listing | undefined> {
    const { id, provider } = this.#model;
    this.#listing ??= import('./prices.js').then(({ listingFor }) => {
      const listing = listingFor(id, provider.prices, this.#access.base.href);
      this.#listedWindow = listing?.window;
      return listing;
    });
    return this.#listing;
  }

  async #finish(reply: WireReply, draft: Draft, options: CompleteOptions): Promise<Reply> {
    const { parts, ending, detail, usage } = reply;
    const { tools } = draft.request;
    const cost = reply.cost ?? (usage && (await this.#loadListing())?.price(usage));
    if (usage) await this.#checkCounts(usage, draft, options);
    return {
      type: 'reply',
      parts: draft.recipient.dialect.prompted && tools.length > 0 ? withCallsRead(parts, tools) : parts,
      ending,
      ...(detail && { detail: this.#quote(detail) }),
      model: this.name,
      ...(usage && { usage }),
      ...(cost !== undefined && { cost }),
    };
  }

  /** Two costly faults show only in the token counts. */
  async #checkCounts(usage: Usage, { request, recipient }: Draft, options: CompleteOptions): Promise<void> {
    if (looksCut(request, usage.prompt)) {
      const text =
        `counted only ${counted(usage.prompt, 'token')} of a far longer prompt, so its server has probably cut it. ` +
        "Raise the server's context window (llama.cpp: --ctx-size), and give the same to --context-window. " +
        'For Ollama, name the model ollama/MODEL, and --context-window sets it.';
      await this.#warn('cut prompt', text, options);
    }
    // Behind a base URL there may be any server, with no cache at all.
    const isCaching = recipient.dialect.cacheMarks || (this.#model.provider.caches && !this.#settings.baseUrl);
    if (isCaching) this.#cache.record(request.messages, usage);
    if (this.#cache.neverHits) {
      const text =
        'has read nothing from its prompt cache, so every step pays for the whole conversation. ' +
        'Check that the model has a cache, and that a gateway in front of it passes cache marks on.';
      await this.#warn('cache', text, options);
    }
  }

  async #waitOrGiveUp({ error, kind, window }: Failure, attempt: number, options: CompleteOptions): Promise<void> {
    const { base, credentials } = this.#access;
    const refusal = error instanceof Refusal ? error : undefined;
    const askedSeconds = kind === 'too_large' ? undefined : refusal?.waitSeconds;
    const url = `${base.origin}${base.pathname.replace(/\/+$/, '')}`;
    const [what, nextStep] = explain(kind, { model: this.name, url, keySource: credentials?.source, window });
    const status = refusal?.status ? ` (status ${refusal.status})` : '';
    const words = this.#quote(error.message).replace(/\.$/, '');
    const cause = `${what}${status}${words && `: ${words}`}.`;
    const retries = refusal?.isPassing === false ? 0 : (this.#settings.retries ?? 10);
    const waitSeconds = secondsToWait({ kind, attempt, retries, askedSeconds, hasEverAnswered: this.#hasEverAnswered });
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
    await onWarning(`${this.name} ${text}`);
  }

  /** A provider's words, fit to be logged. A key is masked before the cut, so that no part of it is left. */
  #quote(words: string): string {
    const secrets = this.#access.credentials?.secrets().filter((secret) => secret.length >= SHORTEST_SECRET) ?? [];
    const masked = secrets.reduce((text, secret) => text.replaceAll(secret, '[key]'), words);
    return shorten(masked.replace(/[\s\p{Cc}]+/gu, ' ').trim(), MAX_QUOTE_LENGTH).toWellFormed();
  }
}
