// Fills an empty installation, from a backup or from SQLite. The rows go in as one transaction, and are read back and
// compared before it is committed. The files wait in a folder of their own until then.
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, GloveboxError, messageOf, UsageError } from '../../host/errors.js';
import { stateFolder } from '../../host/folders.js';
import { removePrivateFolder } from '../../sandbox/mounts/private-folder.js';
import { notEmpty } from '../../store/refusals.js';
import { openTransfer, type Row, Tally, type Transfer } from '../../store/transfer.js';
import { type BackupContents, type BackupOptions, count, noContents, requireSqlite } from './backup.js';
import { decode } from './format.js';
import { FileWriter } from './write-files.js';

/** Nothing else is taken from a backup's files. */
const PARTS = ['sandboxes', 'server/openhands'];

/** Reads all of it, and throws unless it is whole. */
export async function checkBackup(file: string, { signal }: BackupOptions = {}): Promise<BackupContents> {
  const contents = noContents();
  for await (const frame of decode(file)) {
    signal?.throwIfAborted();
    count(contents, frame);
  }
  return contents;
}

export async function restore(
  file: string,
  { env = process.env, signal }: BackupOptions = {},
): Promise<BackupContents> {
  const folder = stateFolder(env);
  for (const part of PARTS.map((name) => join(folder, name))) {
    if ((await readdir(part).catch(() => [])).length > 0) throw notEmpty(`The folder ${part}`);
  }
  // A bad file is refused before so much as a table is made.
  const contents = await checkBackup(file, { signal });
  await using transfer = await openTransfer(folder, env);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const stage = await mkdtemp(join(folder, 'restoring-'));
  const writer = new FileWriter(stage, env);
  const placed: string[] = [];

  async function* rows(): AsyncGenerator<Row> {
    for await (const frame of decode(file)) {
      signal?.throwIfAborted();
      if ('table' in frame) yield frame;
      else await writer.write(frame);
    }
  }

  async function placeFiles(): Promise<void> {
    for (const part of PARTS.filter((name) => existsSync(join(stage, name)))) {
      await mkdir(dirname(join(folder, part)), { recursive: true, mode: 0o700 });
      await rename(join(stage, part), join(folder, part));
      placed.push(part);
    }
  }

  try {
    await loadAndCompare(transfer, rows(), placeFiles);
    return contents;
  } catch (error) {
    for (const part of placed) await removePrivateFolder(join(folder, part));
    if (error instanceof GloveboxError || signal?.aborted || !codeOf(error)) throw error;
    throw new GloveboxError(`Nothing was restored: ${messageOf(error)}. Check that ${folder} has room.`);
  } finally {
    await writer.closeFile().catch(() => {});
    await removePrivateFolder(stage);
  }
}

/** Copies the state folder's SQLite into the empty database that GLOVEBOX_DATABASE_URL names, and changes no file. */
export async function moveToPostgres({ env = process.env, signal }: BackupOptions = {}): Promise<BackupContents> {
  if (!env.GLOVEBOX_DATABASE_URL?.trim()) throw new UsageError('Name the new database in GLOVEBOX_DATABASE_URL.');
  requireSqlite(env);
  const folder = stateFolder(env);
  const { openSqliteStore } = await import('../../store/sqlite-store.js');
  const store = await openSqliteStore(join(folder, 'glovebox.db'));
  const all = await store.list({ limit: Number.MAX_SAFE_INTEGER }).finally(() => store.close());
  const busy = all.find(({ isOwned }) => isOwned);
  if (busy) throw new UsageError(`${busy.id} is in use. Stop the server and every run, and try again.`);
  await using from = await openTransfer(folder, {});
  await using to = await openTransfer(folder, env);
  const { counts } = await loadAndCompare(to, from.dump(), async (tally) => {
    signal?.throwIfAborted();
    if (await tally.matches(from.dump())) return;
    throw new GloveboxError('SQLite was written to meanwhile, so nothing was moved. Stop the server, and try again.');
  });
  return { ...counts, files: 0 };
}

async function loadAndCompare(to: Transfer, rows: AsyncIterable<Row>, last: (tally: Tally) => Promise<void>) {
  const tally = new Tally();
  async function* tallied() {
    for await (const row of rows) {
      tally.add(row);
      yield row;
    }
  }
  await to.load(tallied(), async (loaded) => {
    if (await tally.matches(loaded())) return last(tally);
    throw new GloveboxError(
      'The database gave back other rows than it was given, so nothing was kept. Check its disk.',
    );
  });
  return tally;
}
