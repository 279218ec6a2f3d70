// One entry of `mcpServers`, in the spellings that the common clients use, made into one checked form.
// No message here quotes a value, since any of them may be a key.

import * as z from 'zod';
import { isJsonObject, type JsonObject, scalarText } from '../events/json.js';
import { UsageError } from '../host/errors.js';
import { plainKey } from '../host/options.js';
import { shorten } from '../host/text.js';

const MAX_SERVERS = 50;
const MAX_NAME_CHARACTERS = 100;
const MAX_SECONDS = 3600;

export interface McpOAuth {
  /** Default: a client is registered at sign-in. */
  clientId?: string;
  clientSecret?: string;
  scope?: string;
  /** On 127.0.0.1, for a client that was registered with `http://127.0.0.1:PORT/callback`. Default: a free one. */
  callbackPort?: number;
}

/** Has either `command` or `url`. */
export interface McpServer {
  command?: string;
  args?: readonly string[];
  env?: Record<string, string>;
  cwd?: string;
  url?: string;
  headers?: Record<string, string>;
  /** A bearer token, or `oauth` for the tokens of an earlier sign-in. */
  auth?: string;
  oauth?: McpOAuth;
  type?: 'stdio' | 'http' | 'streamable-http' | 'sse';
  /** Where the command runs, or the URL is reached from. Default: true for a command, false for a URL. */
  sandbox?: boolean;
  /** Offer only these. */
  tools?: readonly string[];
  /** For one call, in seconds. Default: 120. */
  timeout?: number;
  /** In seconds. Default: 60. */
  startupTimeout?: number;
  enabled?: boolean;
}

const text = z
  .string('must be text')
  .max(32_768, 'can have 32,768 characters at most')
  .refine((value) => !value.includes('\0'), 'cannot hold a NUL');
const word = z.preprocess((value) => (['number', 'boolean'].includes(typeof value) ? String(value) : value), text);
const words = z.array(word, 'must be a list, such as ["-y", "some-server"]').max(1000, 'can have 1,000 items at most');
const table = z.record(
  z.string().regex(/^[!-<>-~]{1,256}$/),
  word,
  'must be an object of plain names and their values',
);
const flag = z.union([z.boolean(), z.stringbool()], 'must be true or false');
const IN_SECONDS = `must be a number of seconds, above 0 and at most ${MAX_SECONDS}`;
const seconds = z.coerce.number(IN_SECONDS).positive(IN_SECONDS).max(MAX_SECONDS, IN_SECONDS);

const OAuth = z.strictObject({
  clientId: text.optional(),
  clientSecret: text.optional(),
  scope: text.optional(),
  callbackPort: z.int().min(1).max(65_535).optional(),
});

const Entry = z.object({
  command: text.trim().optional(),
  args: words.default([]),
  env: table.default({}),
  cwd: text.optional(),
  url: text.trim().optional(),
  headers: table.default({}),
  auth: text.trim().optional(),
  oauth: OAuth.optional(),
  type: z
    .preprocess(
      (value) => plainKey(scalarText(value)).replace('streamable', ''),
      z.enum(['stdio', 'http', 'sse'], 'must be stdio, http or sse'),
    )
    .optional(),
  sandbox: flag.optional(),
  tools: words.optional(),
  timeout: seconds.default(120),
  startupTimeout: seconds.default(60),
});

const KEYS = new Map([
  ...[...Object.keys(Entry.shape), 'enabled', 'disabled'].map((key) => [plainKey(key), key] as const),
  ['transport', 'type'],
  ['serverurl', 'url'],
  ['httpurl', 'url'],
]);
/** Other clients' keys. The gate alone decides what is approved. */
const PASSED_OVER = ['description', 'icon', 'name', 'autoapprove', 'alwaysallow', 'trust'];

/** It has a `command` if `type` is `stdio`, and else a `url`. */
export interface Definition extends z.output<typeof Entry> {
  name: string;
  type: 'stdio' | 'http' | 'sse';
  sandbox: boolean;
  /** The keys that have no meaning here. */
  unknownKeys: string[];
}

export interface Definitions {
  /** Null for one that is turned off, which also hides one of that name from a weaker source. */
  servers: Map<string, Definition | null>;
  /** A sentence for each entry that was left out. */
  faults: string[];
}

export function readDefinitions(entries: unknown, source: string): Definitions {
  if (!isJsonObject(entries) || Object.keys(entries).length > MAX_SERVERS) {
    throw new UsageError(`${source} must have at most ${MAX_SERVERS} MCP servers, as { "NAME": { "command": … } }.`);
  }
  const read: Definitions = { servers: new Map(), faults: [] };
  for (const [name, entry] of Object.entries(entries)) {
    const result = readDefinition(name, entry);
    if (typeof result === 'string') read.faults.push(`${source}: the MCP server "${shorten(name, 40)}" ${result}.`);
    else read.servers.set(name, result);
  }
  return read;
}

/** Text is the fault, as the rest of a sentence about the server. */
function readDefinition(name: string, entry: unknown): Definition | null | string {
  if (!name.trim() || name.length > MAX_NAME_CHARACTERS)
    return `needs a name of 1 to ${MAX_NAME_CHARACTERS} characters`;
  if (!isJsonObject(entry)) return 'must be an object, with a "command" or a "url"';
  const known: JsonObject = {};
  const unknownKeys: string[] = [];
  for (const [written, value] of Object.entries(entry)) {
    const key = KEYS.get(plainKey(written));
    if (key && value !== null && value !== '') known[key] = value;
    if (!key && !PASSED_OVER.includes(plainKey(written))) unknownKeys.push(shorten(written, 40));
  }
  const switches = z.object({ enabled: flag.default(true), disabled: flag.default(false) }).safeParse(known);
  if (!switches.success) return faultOf(switches.error);
  if (!switches.data.enabled || switches.data.disabled) return null;

  const parsed = Entry.safeParse(known);
  if (!parsed.success) return faultOf(parsed.error);
  const { command, url, type = command ? 'stdio' : 'http', sandbox = Boolean(command) } = parsed.data;
  if (Boolean(command) === Boolean(url)) return 'needs either a "command" or a "url"';
  if (Boolean(command) !== (type === 'stdio'))
    return `has the type ${type}, which needs a "${url ? 'command' : 'url'}"`;
  return { ...parsed.data, name, type, sandbox, unknownKeys: unknownKeys.slice(0, 10) };
}

function faultOf({ issues: [issue] }: z.ZodError): string {
  return `has a wrong "${String(issue?.path[0])}": ${shorten(issue?.message ?? '', 200)}`;
}
