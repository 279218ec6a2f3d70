// The change between two moments of a conversation, from its checkpoints.
import { UsageError } from '../../host/errors.js';
import { NO_SECRETS } from '../../sandbox/secrets.js';
import type { Change } from '../../workspace/checkpoints.js';
import type { Home } from '../home.js';
import { checkpointAt, checkpointFrom, checkSeq, recordsOf, storedFiles } from './records.js';

export interface Range {
  /** The `seq` of an event, or 0 to have every file as added. Default: the start. */
  from?: number;
  /** Default: the last checkpoint. */
  to?: number;
}

export interface DiffOptions extends Range {
  /** Files or folders, relative to the workspace. */
  paths?: string[];
  /** A patch that `git apply` takes whole, with binary and large files. */
  binary?: boolean;
}

export async function changes(home: Home, id: string, range: Range): Promise<Change[]> {
  const { files, from, to } = await open(home, id, range);
  return files.changes(from, to).finally(() => files.close());
}

export async function* diff(
  home: Home,
  id: string,
  { paths, binary, ...range }: DiffOptions,
): AsyncGenerator<Uint8Array> {
  const { files, from, to } = await open(home, id, range);
  try {
    // A patch that is to be applied must stay exact.
    const masking = (binary ? NO_SECRETS : await home.secretsOf(id)).stream();
    for await (const chunk of files.diff(from, to, { paths, binary })) yield masking.push(chunk);
    yield masking.flush();
  } finally {
    await files.close();
  }
}

async function open(home: Home, id: string, range: Range) {
  const records = await recordsOf(home, id);
  const { checkpoints } = records;
  const from = checkpointFrom(range.from, records);
  const to = range.to === undefined ? checkpoints.at(-1)?.id : checkpointAt(checkSeq(range.to, records), checkpoints);
  if (!from || !to) {
    throw new UsageError(
      `${records.id} has no checkpoint of that time: it had not run, or checkpoints were off. See its log.`,
    );
  }
  return { files: await storedFiles(home, records.id, records.settings.sandbox), from, to };
}
