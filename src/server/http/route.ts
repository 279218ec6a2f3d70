// A route is plain data. The app, the OpenAPI document and the test that walks them all read the same table.
import type { WebSocket } from 'ws';
import * as z from 'zod';
import { isJsonObject } from '../../events/json.js';
import { UsageError } from '../../host/errors.js';
import { shorten } from '../../host/text.js';
import type { Caller, Need } from '../service/access.js';
import type { Service } from '../service/service.js';

export interface Call<Query = unknown, Body = unknown> {
  service: Service;
  caller: Caller;
  /** The conversation that `:id` in the path names, which the caller has been admitted to. */
  id: string;
  params: Record<string, string>;
  query: Query;
  body: Body;
  /** The body of a route that has `upload`. */
  upload: AsyncIterable<Uint8Array>;
  /** Where people reach this server. */
  origin: string;
  /** That of the page that calls, if one does. It has passed the check of origins. */
  pageOrigin?: string;
  /** That of the front end that passed the call on. A caller can make it up, so it is only for their own answer. */
  frontOrigin?: string;
  /** Fires when the caller has left or signed out. */
  signal: AbortSignal;
}

/** A call whose query and body have yet to be checked. */
type RawCall = Call<Record<string, string>>;

interface Description {
  /** The operation's id. */
  name: string;
  summary: string;
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  /** Below /v1. */
  path: string;
  needs: Need;
  query?: z.ZodType;
  body?: z.ZodType;
  /** The body is bytes, up to this many. */
  upload?: number;
  /** Of a JSON body. Default: 1 MB. */
  maxBytes?: number;
  /** The schema of its JSON, or the media type of a `Response`. Absent if it answers with nothing. */
  gives?: z.ZodType | string;
  status?: 201;
  /** A success is written to the audit log. With `body`, so is the body, which must then never hold a secret. */
  audit?: true | 'body';
}

export interface Route extends Description {
  handle(call: RawCall): unknown;
}

export interface SocketRoute {
  /** Below /v1. */
  path: string;
  needs: Need;
  /** Runs before the upgrade, so what it throws is an HTTP error. The socket is closed when its function ends. */
  accept(call: RawCall): Promise<(socket: WebSocket) => Promise<void>>;
}

const NOTHING = z.object({});

export function route<Query = object, Body = object, Result = unknown>(
  description: Description & { query?: z.ZodType<Query>; body?: z.ZodType<Body>; gives?: z.ZodType<Result> | string },
  handle: (call: Call<Query, Body>) => NoInfer<Result> | Promise<NoInfer<Result>>,
): Route {
  const { method, query, body } = description;
  return {
    ...description,
    handle(call) {
      if (method !== 'get') refuseStrays(query, call.query);
      return handle({ ...call, query: checkQuery(query, call.query), body: check(body, call.body, 'body') });
    },
  };
}

/** The caller is known and admitted before `accept` is called. */
export function socketRoute<Query = object>(
  { query, ...description }: Pick<SocketRoute, 'path' | 'needs'> & { query?: z.ZodType<Query> },
  accept: (call: Call<Query>) => ReturnType<SocketRoute['accept']>,
): SocketRoute {
  return { ...description, accept: (call) => accept({ ...call, query: checkQuery(query, call.query) }) };
}

/** A route that changes something passes over no parameter: `apply?dryRun=true` must not apply. */
function refuseStrays(schema: z.ZodType | undefined, given: Record<string, string>): void {
  const known = schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
  if (Object.keys(given).every((name) => known.includes(name))) return;
  const takes = known.length > 0 ? `only ${known.join(', ')}` : 'nothing';
  throw new UsageError(`This route takes ${takes} in its query. The rest goes in the body. See /v1/openapi.json.`);
}

/** All in a query is text, so what the schema wants as a number or a boolean is read as one. */
function checkQuery<Query>(schema: z.ZodType<Query> | undefined, given: Record<string, string>): Query {
  const shape: Record<string, unknown> = schema instanceof z.ZodObject ? schema.shape : {};
  const values = Object.entries(shape).flatMap(([name, field]): [string, unknown][] => {
    const text = given[name];
    const inner = field instanceof z.ZodOptional ? field.unwrap() : field;
    if (text === undefined) return [];
    if (inner instanceof z.ZodNumber && /^-?\d+$/.test(text)) return [[name, Number(text)]];
    return [[name, inner instanceof z.ZodBoolean && /^(true|false)$/.test(text) ? text === 'true' : text]];
  });
  return check(schema, Object.fromEntries(values), 'query');
}

/** No value is quoted, since one may be a key. */
function check<Value>(schema: z.ZodType<Value> | undefined, given: unknown, where: string): Value;
function check(schema: z.ZodType = NOTHING, given: unknown, where: string): unknown {
  const { data, error } = schema.safeParse(given);
  const [issue] = error?.issues ?? [];
  if (!issue) return data;
  const place = shorten([where, ...issue.path.map(String)].join('.'), 100);
  const problem = isJsonObject(given) ? shorten(issue.message, 200) : 'It must be a JSON object';
  throw new UsageError(`The request's ${place} is wrong. ${problem}. See /v1/openapi.json.`);
}
