// HTTP to a service or its agent server. The key travels in a header, no redirect is followed, and no error holds it.
import { type Agent, type IncomingMessage, request } from 'node:http';
import * as z from 'zod';
import { parseJson } from '../../../events/json.js';
import { codeOf, GloveboxError, messageOf } from '../../../host/errors.js';
import type { Environment } from '../../../host/folders.js';
import { secureAgent } from '../../../host/secure-agent.js';
import { shorten } from '../../../host/text.js';
import { proxyFor } from '../../../host/upstream-proxy.js';

const MAX_ANSWER_BYTES = 4 * 2 ** 20;
const DEFAULT_SECONDS = 60;
/** These come before a request is sent. */
const NOT_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EPROTO)$|CERT/;

export const ANYTHING = z.unknown();

export interface Call {
  json?: object;
  body?: { type: string; bytes: Buffer };
  signal?: AbortSignal;
  seconds?: number;
}

export class CallFailed extends GloveboxError {
  /** Undefined if there was no answer. */
  readonly status: number | undefined;
  /** The other side may have done what was asked: it neither refused nor was out of reach. */
  readonly mayHaveActed: boolean;

  constructor(message: string, status?: number, wasSent = true) {
    super(message);
    this.status = status;
    this.mayHaveActed = wasSent && (status === undefined || status < 300 || status >= 500);
  }

  get mayPass(): boolean {
    return this.status === undefined || this.status === 429 || this.status >= 500;
  }
}

export interface EndpointOptions {
  /** As `safeUrl` gives it. */
  url: URL;
  key: string;
  headers: Record<string, string>;
  /** What to do if the key is refused. */
  keyAdvice: string;
  hostEnv: Environment;
}

export class Endpoint {
  readonly url: URL;
  /** Undefined on loopback, which is never reached through a proxy. */
  readonly agent: Agent | undefined;
  #options: EndpointOptions;

  constructor(options: EndpointOptions) {
    const { url, hostEnv } = options;
    const target = { protocol: 'https:', host: url.hostname, port: Number(url.port) || 443 } as const;
    this.url = url;
    this.agent = url.protocol === 'https:' ? secureAgent(url, proxyFor(target, hostEnv), {}) : undefined;
    this.#options = options;
  }

  async call<Value>(method: string, path: string, schema: z.ZodType<Value>, call: Call = {}): Promise<Value> {
    const what = `${method} /${path.split('?')[0]}`;
    const { status, text } = await this.#exchange(method, path, call).catch((error: unknown) => {
      call.signal?.throwIfAborted();
      const cause = this.quote(messageOf(error));
      const message = `${this.url.host} did not answer ${what}: ${cause}. Check the address and the network.`;
      throw new CallFailed(message, undefined, !NOT_CONNECTED.test(String(codeOf(error))));
    });
    if (status < 200 || status > 299) {
      const advice = status === 401 || status === 403 ? this.#options.keyAdvice : adviceOn(status);
      throw new CallFailed(`${this.url.host} answered ${what} with ${status}: ${this.quote(text)}\n${advice}`, status);
    }
    const answer = schema.safeParse(parseJson(text));
    if (answer.success) return answer.data;
    // Not quoted: an answer holds the key of a session.
    throw new CallFailed(`${this.url.host} gave an unknown kind of answer to ${what}. ${adviceOn(status)}`, status);
  }

  /** What the other side said, fit for a message. */
  quote(text: string): string {
    const masked = text.replaceAll(this.#options.key, '<key>').replace(/(api_key\W{1,8})[\w.~+/=-]+/gi, '$1<key>');
    return shorten(masked.replace(/[\s\p{Cc}]+/gu, ' ').trim(), 300);
  }

  async #exchange(method: string, path: string, call: Call): Promise<{ status: number; text: string }> {
    const body = call.json ? { type: 'application/json', bytes: Buffer.from(JSON.stringify(call.json)) } : call.body;
    const ending = new AbortController();
    const giveUp = () => ending.abort();
    const timer = setTimeout(giveUp, (call.seconds ?? DEFAULT_SECONDS) * 1000);
    call.signal?.addEventListener('abort', giveUp);
    const headers = { ...this.#options.headers, 'user-agent': 'glovebox', ...(body && { 'content-type': body.type }) };
    const { signal } = ending;
    const options = { method, headers, agent: this.agent ?? false, signal, tunnelSignal: signal };
    try {
      call.signal?.throwIfAborted();
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        request(new URL(path, this.url), options, resolve).on('error', reject).end(body?.bytes);
      });
      return { status: response.statusCode ?? 0, text: await textOf(response) };
    } catch (error) {
      throw signal.aborted ? new Error('it took too long') : error;
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener('abort', giveUp);
    }
  }
}

async function textOf(response: AsyncIterable<Buffer>): Promise<string> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of response) {
    size += piece.length;
    if (size > MAX_ANSWER_BYTES) throw new Error('its answer is over 4 MiB');
    pieces.push(piece);
  }
  return Buffer.concat(pieces).toString();
}

function adviceOn(status: number): string {
  if (status === 402 || status === 429) return "Check your account's credit, and how many sandboxes it may have.";
  return status >= 500 ? 'Try again later.' : 'Check --hosted-url, --hosted-api and --image.';
}
