// A workspace's files and changes. Nothing here opens a path on the host: the files as they are now come through the
// sandbox, and earlier ones from the checkpoints.
import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import type * as Api from '../../../api/conversations.js';
import type { Home } from '../../../conversation/home.js';
import {
  checkpointAt,
  checkpointFrom,
  checkSeq,
  type Records,
  recordsOf,
  storedFiles,
} from '../../../conversation/past/records.js';
import { GloveboxError, UsageError } from '../../../host/errors.js';
import { shorten } from '../../../host/text.js';
import { Secrets } from '../../../safety/secrets.js';
import type { Files as SandboxFiles } from '../../../sandbox/files.js';
import type { StoredFile } from '../../../workspace/browse.js';
import type { Checkpoints } from '../../../workspace/checkpoints.js';
import { ApiError } from '../../errors.js';
import type { Desks } from '../../team/desks.js';
import type { Held, Loan } from '../runs/held.js';
import { Turnstile } from '../runs/turnstile.js';

const MAX_TEXT_BYTES = 2 * 2 ** 20;
const MAX_DOWNLOAD_BYTES = 20 * 2 ** 20;
const MAX_ENTRIES = 5000;

export class Files {
  readonly #home: Home;
  readonly #held: Held;
  readonly #desks: Desks;
  /** Each look into the checkpoints starts a sandbox of its own. */
  readonly #readers = new Turnstile(8);

  constructor(home: Home, held: Held, desks: Desks) {
    this.#home = home;
    this.#held = held;
    this.#desks = desks;
  }

  async changes(id: string, range: Api.Range): Promise<Api.Change[]> {
    return (await this.#hasCheckpoints(id)) ? this.#readers.pass(() => this.#home.changes(id, range)) : [];
  }

  async *patch(
    id: string,
    { path, ...rest }: Api.Range & { path?: string; binary?: boolean },
  ): AsyncGenerator<Uint8Array> {
    if (!(await this.#hasCheckpoints(id))) return;
    const chunks = this.#home.diff(id, { ...rest, paths: path === undefined ? undefined : [inWorkspace(path)] });
    // A patch that is to be applied must stay exact.
    if (rest.binary) return yield* chunks;
    const masking = (await this.#desks.ofConversation(id)).vault.masks.stream();
    for await (const chunk of chunks) yield masking.push(Buffer.from(chunk));
    yield masking.flush();
  }

  sides(
    id: string,
    { from, to, path, oldPath = path }: Api.Range & { path: string; oldPath?: string },
  ): Promise<Api.Sides> {
    return this.#withCheckpoints(id, async (files, records) => {
      const side = async (tree: string, name: string) => {
        const file = await files.read(tree, inWorkspace(name), MAX_TEXT_BYTES);
        return file ? this.#asText(id, file) : null;
      };
      const start = from ? treeAt(records, from) : checkpointFrom(from, records);
      return { before: start ? await side(start, oldPath) : null, after: await side(treeAt(records, to), path) };
    });
  }

  async list(id: string, { path = '', at }: Api.FileQuery): Promise<Api.Listing> {
    const folder = inWorkspace(path);
    using loan = await this.#borrow(id, at);
    const entries = loan
      ? await liveFolder(loan.sandbox.files, folder)
      : await this.#withCheckpoints(id, (files, records) => files.list(treeAt(records, at), folder));
    if (!entries) throw missing('folder', path);
    const source = loan ? 'sandbox' : 'checkpoint';
    return { entries: entries.slice(0, MAX_ENTRIES), isCut: entries.length > MAX_ENTRIES, source };
  }

  async text(id: string, query: Api.FileQuery): Promise<Api.FileText> {
    return this.#asText(id, await this.#read(id, query, MAX_TEXT_BYTES));
  }

  /** Exact, so with no secret masked. */
  async bytes(id: string, query: Api.FileQuery): Promise<Uint8Array> {
    const { content } = await this.#read(id, query, MAX_DOWNLOAD_BYTES);
    if (content) return content;
    throw new ApiError('too_large', 'The file is over the limit of 20 MB. Take it from the workspace itself.');
  }

  async #read(id: string, { path = '', at }: Api.FileQuery, maxBytes: number): Promise<StoredFile> {
    const name = inWorkspace(path);
    using loan = await this.#borrow(id, at);
    const file = loan
      ? await liveFile(loan.sandbox.files, name, maxBytes)
      : await this.#withCheckpoints(id, (files, records) => files.read(treeAt(records, at), name, maxBytes));
    if (file) return file;
    throw missing('file', path);
  }

  /** Undefined if a checkpoint is meant, or has to do. */
  async #borrow(id: string, at: number | undefined): Promise<Loan | undefined> {
    if (at !== undefined) return undefined;
    try {
      return await this.#held.borrow(id);
    } catch (error) {
      if (error instanceof GloveboxError && (await this.#hasCheckpoints(id))) return undefined;
      throw error;
    }
  }

  async #asText(id: string, { bytes, content }: StoredFile): Promise<Api.FileText> {
    if (!content) return { kind: 'too_large', bytes };
    if (content.includes(0) || !isUtf8(content)) return { kind: 'binary', bytes };
    const own = new Secrets((await this.#desks.belongings.of(id))?.secrets ?? {});
    const { vault } = await this.#desks.ofConversation(id);
    const text = (await this.#home.secretsOf(id)).mask(own.mask(vault.masks.mask(content.toString())));
    return { kind: 'text', bytes, text };
  }

  async #hasCheckpoints(id: string): Promise<boolean> {
    return (await this.#home.store.read(id, { type: 'checkpoint', limit: 1 })).length > 0;
  }

  async #withCheckpoints<Value>(
    id: string,
    work: (files: Checkpoints, records: Records) => Promise<Value>,
  ): Promise<Value> {
    const records = await recordsOf(this.#home, id);
    const files = await storedFiles(this.#home, id, records.settings.sandbox);
    return this.#readers.pass(() => work(files, records).finally(() => files.close()));
  }
}

async function liveFolder(files: SandboxFiles, path: string): Promise<Api.Listing['entries'] | undefined> {
  if ((await files.stat(path))?.kind !== 'folder') return undefined;
  return (await files.list(path, MAX_ENTRIES + 1)).entries;
}

async function liveFile(files: SandboxFiles, path: string, maxBytes: number): Promise<StoredFile | undefined> {
  const info = await files.stat(path);
  if (info?.kind !== 'file') return undefined;
  return { bytes: info.size, content: info.size > maxBytes ? undefined : await files.read(path, { length: maxBytes }) };
}

function treeAt(records: Records, seq: number | undefined): string {
  const { checkpoints } = records;
  const tree = seq === undefined ? checkpoints.at(-1)?.id : checkpointAt(checkSeq(seq, records), checkpoints);
  if (tree) return tree;
  throw new ApiError('not_found', 'There is no checkpoint of that time: it had not run, or checkpoints were off.');
}

/** Empty for the workspace itself. */
function inWorkspace(path: string): string {
  const plain = posix.normalize(path).replace(/^\.\/?$|\/$/, '');
  if (!path.startsWith('/') && plain !== '..' && !plain.startsWith('../')) return plain;
  throw new UsageError('Give a path inside the workspace, relative to it.');
}

function missing(what: string, path: string): ApiError {
  return new ApiError('not_found', `There is no ${what} "${shorten(path, 200)}" in the workspace.`);
}
