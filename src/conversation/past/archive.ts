// A conversation as one file: gzipped JSON lines, with a header, the events, those of each sub-agent, the blobs,
// and the checkpoints in pieces.
import { pipeline, Readable } from 'node:stream';
import { createGunzip, createGzip } from 'node:zlib';
import * as z from 'zod';
import type { Event } from '../../events/events.js';
import { JsonObject, MAX_JSON_DEPTH, parseJson } from '../../events/json.js';
import { callsOf } from '../../events/reply.js';
import { GloveboxError, messageOf, UsageError } from '../../host/errors.js';
import { checkSandbox } from '../../sandbox/settings.js';
import { readEvent } from '../../store/stored-event.js';
import type { Home } from '../home.js';
import { newId } from '../open.js';
import { DEFAULT_SETTINGS, type WorkspaceOptions } from '../settings.js';
import { type ChildLog, childLogs } from './child-logs.js';
import { blobsOf, type Copy, checkpointsIn, createCopy } from './copy.js';
import { everyBlob, storedBlobs } from './fork.js';
import { recordsOf, storedFiles } from './records.js';

const VERSION = 1;
/** Of the events and blobs, which an import holds in memory. */
const MAX_LOG_BYTES = 2 ** 30;
const MAX_LINE_BYTES = 2 ** 27;
/** An event holds what a model or a tool gave, a few levels down. */
const MAX_LINE_DEPTH = 2 * MAX_JSON_DEPTH;
const NEWLINE = 10;

const Header = z.object({ glovebox: z.literal('export'), version: z.number(), conversation: z.string().max(100) });
const Line = z.union([
  z.object({ event: JsonObject }),
  /** The events that follow are this sub-agent's. */
  z.object({ child: z.string().max(100) }),
  z.object({ blob: z.string() }),
  z.object({ files: z.string() }),
]);

export interface ExportOptions {
  /** Whether the checkpoints go along. Default: only if it has never had a secret, which a file could hold. */
  files?: boolean;
}

export interface ImportOptions {
  /** Default: a new folder in the current one, or the current one if the export has no files. */
  workspace?: string;
  /** What unpacks the files, and later runs the agent. Default: `auto`. */
  sandbox?: WorkspaceOptions['sandbox'];
}

export async function hasHadSecrets(home: Home, id: string): Promise<boolean> {
  return (await home.eventsOfType(id, 'settings')).some(({ settings }) => settings.secrets.length > 0);
}

export async function* exportConversation(home: Home, id: string, options: ExportOptions): AsyncGenerator<Uint8Array> {
  const lines = Readable.from(linesOf(home, id, options)).map((line) => `${JSON.stringify(line)}\n`);
  // A failure destroys the last stream, and so reaches its reader.
  yield* pipeline(lines, createGzip(), () => {});
}

async function* linesOf(home: Home, idOrPrefix: string, options: ExportOptions): AsyncGenerator<object> {
  const { id, settings } = await recordsOf(home, idOrPrefix);
  yield { glovebox: 'export', version: VERSION, conversation: id };
  const blobs: string[] = [];
  const checkpoints: string[] = [];
  for await (const event of home.events(id)) {
    blobs.push(...blobsOf(event));
    checkpoints.push(...checkpointsIn([event]));
    yield { event };
  }
  const children = await childLogs(home, id, await home.eventsOfType(id, 'child_started'));
  for (const child of children) {
    yield { child: child.id };
    for (const event of child.events) yield { event };
  }
  for (const source of [storedBlobs(home, id, blobs), everyBlob(home, children)]) {
    for await (const bytes of source) yield { blob: Buffer.from(bytes).toString('base64') };
  }
  if (checkpoints.length === 0 || !(options.files ?? !(await hasHadSecrets(home, id)))) return;
  const files = await storedFiles(home, id, settings.sandbox);
  try {
    for await (const piece of files.pack(checkpoints)) yield { files: piece.toString('base64') };
  } finally {
    await files.close();
  }
}

/** The bytes are not trusted. Of the settings, only a stricter network mode is kept. */
export async function importConversation(
  home: Home,
  bytes: AsyncIterable<Uint8Array>,
  options: ImportOptions,
): Promise<Copy> {
  const lines = readLines(bytes);
  const header = Header.safeParse(parseJson((await lines.next()).value ?? '')).data;
  if (!header) {
    throw new UsageError(
      'This is not a whole Glovebox export: it does not start as one. Make it again with `glovebox export`, or unpack ' +
        "it if it is OpenHands' log.",
    );
  }
  if (header.version > VERSION)
    throw new UsageError('This export is from a newer Glovebox. Upgrade, and import it again.');

  const events: Event[] = [];
  const children: ChildLog[] = [];
  const blobs: Buffer[] = [];
  let pack: AsyncIterable<Buffer> | undefined;
  let size = 0;
  while (!pack) {
    const { value: text, done } = await lines.next();
    if (done) break;
    size += text.length;
    if (size > MAX_LOG_BYTES)
      throw new UsageError("The export's log is over the limit of 1 GB. Export a fork from an earlier event.");
    const line = parseLine(text);
    const log = children.at(-1) ?? { id: header.conversation, events };
    if ('event' in line) log.events.push(readEvent(log.id, log.events.length + 1, JSON.stringify(line.event)));
    else if ('child' in line) children.push({ id: line.child, events: [] });
    else if ('blob' in line) blobs.push(Buffer.from(line.blob, 'base64'));
    else pack = packFrom(line.files, lines);
  }
  if (events.length === 0) throw damaged('it holds no event');
  if ([events, ...children.map((child) => child.events)].flat().some(repeatsCall))
    throw damaged('it holds a call twice');

  const id = newId();
  const { workspace = pack ? `glovebox-${id}` : '.', sandbox = 'auto' } = options;
  const mode = events.findLast((event) => event.type === 'settings')?.settings.network.mode ?? 'public';
  const network = { ...DEFAULT_SETTINGS.network, mode };
  const settings = {
    ...DEFAULT_SETTINGS,
    workspace,
    sandbox: checkSandbox(sandbox, DEFAULT_SETTINGS.sandbox, workspace, home.env),
    network,
  };
  return createCopy(home, id, { how: 'import', from: header.conversation, events, children, blobs, pack }, settings);
}

async function* packFrom(first: string, lines: AsyncIterable<string>): AsyncGenerator<Buffer> {
  yield Buffer.from(first, 'base64');
  for await (const text of lines) {
    const line = parseLine(text);
    if (!('files' in line)) throw damaged('its parts are out of order');
    yield Buffer.from(line.files, 'base64');
  }
}

/** No provider would take a history with such a reply. */
function repeatsCall(event: Event): boolean {
  const ids = event.type === 'reply' ? callsOf(event).map(({ id }) => id) : [];
  return new Set(ids).size < ids.length;
}

function parseLine(text: string): z.infer<typeof Line> {
  const line = Line.safeParse(parseJson(text, MAX_LINE_DEPTH)).data;
  if (line) return line;
  throw damaged('a line of it cannot be read');
}

/** gzip's own checksum tells a whole file from one that was cut or changed. */
async function* readLines(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string, undefined> {
  let parts: Buffer[] = [];
  let size = 0;
  try {
    for await (let chunk of pipeline(Readable.from(bytes), createGunzip(), () => {})) {
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
        yield Buffer.concat([...parts, chunk.subarray(0, end)]).toString();
        chunk = chunk.subarray(end + 1);
        parts = [];
        size = 0;
      }
      parts.push(chunk);
      size += chunk.length;
      if (size > MAX_LINE_BYTES) throw damaged('a line of it is over the limit of 128 MB');
    }
  } catch (error) {
    throw error instanceof GloveboxError ? error : damaged(messageOf(error));
  }
  if (size > 0) throw damaged('its last line is cut short');
}

function damaged(why: string): UsageError {
  return new UsageError(`This is not a whole Glovebox export: ${why}. Make it again with \`glovebox export\`.`);
}
