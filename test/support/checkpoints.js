import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { bubblewrap } from '../../src/sandbox/backends/bubblewrap/bubblewrap.ts';
import { Checkpoints, EMPTY } from '../../src/workspace/checkpoints.ts';

/** For `box.sh`: commits all that is in the current folder, in a new repository if there is none. */
export const COMMIT = 'git init -q; git add -A; git -c user.name=Ann -c user.email=ann@example.com commit -qm work';

/** Real checkpoints of the workspace of a `scratch()`, closed when the test ends. */
export function openCheckpoints(box, options = {}) {
  const privateFolder = join(box.env.GLOVEBOX_HOME, 'sandboxes', 'test');
  const place = { backend: bubblewrap(), workspace: box.workspace, privateFolder, hostEnv: box.env };
  const checkpoints = new Checkpoints({ ...place, ...options });
  onTestFinished(() => checkpoints.close());
  const id = async () => (await checkpoints.record()).id;
  return Object.assign(checkpoints, {
    store: join(privateFolder, 'checkpoints'),
    id,
    /** Records once the last change is more than a clock tick old, so that the next record may go without git. */
    settledId: () => sleep(15).then(id),
    /** The paths in a checkpoint, by default a new one. */
    paths: async (of) => (await checkpoints.changes(EMPTY, of ?? (await id()))).map(({ path }) => path),
    patch: async (from, to, diffOptions) => (await bytesOf(checkpoints.diff(from, to, diffOptions))).toString(),
  });
}

export async function bytesOf(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** The kind and content of every file below a folder. Names and content have one character for each byte. */
export function filesIn(folder, prefix = '') {
  const at = (path) => Buffer.from(`${folder}/${path}`, 'latin1');
  const files = {};
  for (const name of readdirSync(at(prefix), 'latin1')) {
    const path = prefix + name;
    const stats = lstatSync(at(path));
    if (stats.isDirectory()) Object.assign(files, filesIn(folder, `${path}/`));
    else if (stats.isSymbolicLink()) files[path] = `link ${readlinkSync(at(path), 'latin1')}`;
    else files[path] = `${stats.mode & 0o100 ? 'program' : 'file'} ${readFileSync(at(path), 'latin1')}`;
  }
  return files;
}
