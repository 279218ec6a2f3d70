// A forge's REST API: replies parsed by schema, pages, and a few quick tries. Only reads are ever sent twice.
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { parseJson } from '../events/json.js';
import { type Call, exchange, type Reply, type Surroundings } from './exchange.js';
import { ForgeError } from './forge.js';
import { refusalOf } from './refusals.js';
import { Remembered } from './remembered.js';

export interface RestOptions extends Surroundings {
  base: string;
  token(): Promise<string>;
  headers?: Record<string, string>;
  /** The query that asks for the largest page. */
  pageSize: Query;
}
type Query = Record<string, string | number>;

const PAUSES_IN_SECONDS = [0.2, 1];
/** A longer wait is the caller's to make. */
const MAX_PAUSE_IN_SECONDS = 5;
const MAX_PAGES = 200;

export class Rest {
  readonly #options: RestOptions;
  readonly #remembered = new Remembered();
  /** GitHub bans those who go on asking while they are limited. */
  #limited: { until: number; error: ForgeError } | undefined;

  constructor(options: RestOptions) {
    this.#options = options;
  }

  async get<T>(path: string, schema: z.ZodType<T>, query: Query = {}): Promise<T> {
    return this.#parse(path, await this.#read(path, query), schema);
  }

  async send<T>(method: Call['method'], path: string, body: unknown, schema: z.ZodType<T>): Promise<T> {
    return this.#parse(path, await this.#call({ method, url: this.#urlOf(path, {}), body }), schema);
  }

  /** Pages are asked for by number: a `Link` header only says that there is one more, and its URL is never used. */
  async *each<T>(path: string, schema: z.ZodType<T[]>, query: Query = {}, end: 'link' | 'empty' = 'link') {
    for (let page = 1; page <= MAX_PAGES; page++) {
      const reply = await this.#read(path, { ...query, ...this.#options.pageSize, page });
      const items = this.#parse(path, reply, schema);
      yield* items;
      // A full page that has not changed may have gained a next one, which its remembered link would not show.
      const isFull = Object.values(this.#options.pageSize).includes(items.length);
      const hasMore = end === 'empty' ? items.length > 0 : isFull || /rel="next"/.test(reply.headers.link ?? '');
      if (!hasMore) return;
    }
    throw new ForgeError(`${this.#options.base}${path} has more than ${MAX_PAGES} pages, which is too many to read.`);
  }

  async all<T>(path: string, schema: z.ZodType<T[]>, query: Query = {}, end: 'link' | 'empty' = 'link'): Promise<T[]> {
    const items: T[] = [];
    for await (const item of this.each(path, schema, query, end)) items.push(item);
    return items;
  }

  async endOfLog(path: string): Promise<string> {
    return (await this.#call({ method: 'GET', url: this.#urlOf(path, {}), isLog: true })).text;
  }

  /** The forge's own clock, in milliseconds, as it answers for `path`. */
  async clock(path: string): Promise<number> {
    return Date.parse((await this.#read(path, {})).headers.date ?? '') || Math.floor(Date.now() / 1000) * 1000;
  }

  #urlOf(path: string, query: Query): URL {
    const url = new URL(this.#options.base + path);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, String(value));
    return url;
  }

  async #read(path: string, query: Query): Promise<Reply> {
    const call = { method: 'GET', url: this.#urlOf(path, query) } as const;
    for (const pause of PAUSES_IN_SECONDS) {
      try {
        return await this.#call(call);
      } catch (error) {
        if (!(error instanceof ForgeError && error.isPassing)) throw error;
        const seconds = (error.waitSeconds ?? 0) + pause;
        if (seconds > MAX_PAUSE_IN_SECONDS) throw error;
        await sleep(seconds * 1000, undefined, { signal: this.#options.signal });
      }
    }
    return this.#call(call);
  }

  async #call(bare: Omit<Call, 'headers'>): Promise<Reply> {
    if (this.#limited && this.#limited.until > Date.now()) {
      const { until, error } = this.#limited;
      const waitSeconds = Math.ceil((until - Date.now()) / 1000);
      throw new ForgeError(error.message, { isPassing: true, status: error.status, waitSeconds });
    }
    const token = await this.#options.token();
    const headers = { accept: 'application/json', ...this.#options.headers, authorization: `Bearer ${token}` };
    const call = { ...bare, headers };
    const reply = await this.#remembered.ask(call, (asked) => exchange(asked, this.#options));
    if (reply.status >= 200 && reply.status < 300) return reply;
    const error = refusalOf(call, reply, token);
    if (error.waitSeconds) this.#limited = { until: Date.now() + error.waitSeconds * 1000, error };
    throw error;
  }

  #parse<T>(path: string, reply: Reply, schema: z.ZodType<T>): T {
    const parsed = schema.safeParse(parseJson(reply.text));
    if (parsed.success) return parsed.data;
    throw new ForgeError(
      `${this.#options.base}${path} did not answer as this kind of forge does (${faultIn(parsed.error)}). ` +
        'Check the URL and the kind.',
    );
  }
}

export function faultIn({ issues: [issue] }: z.ZodError): string {
  return [issue?.path.join('.'), issue?.message].filter(Boolean).join(': ');
}

/** One part of a path. Dots alone would climb out of it, encoded or not, and name nothing on any forge. */
export function segment(name: string): string {
  if (/^\.*$/.test(name)) throw new ForgeError(`"${name}" is not a name on a forge.`, { status: 404 });
  return encodeURIComponent(name);
}

export const Text = z
  .string()
  .nullish()
  .transform((text) => text ?? '');

export const Time = z
  .string()
  .refine((text) => !Number.isNaN(Date.parse(text)), 'Not a time')
  .transform((text) => new Date(text).toISOString());

/** Gitea writes an empty list as null. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(item)
    .nullable()
    .transform((items) => items ?? []);
}
