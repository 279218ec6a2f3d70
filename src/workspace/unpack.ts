// Takes in checkpoints from elsewhere. They wait apart from the store until all of them have been checked.
import { randomUUID } from 'node:crypto';
import { GloveboxError } from '../host/errors.js';
import { shown } from './paths.js';
import { storedBytes } from './recorder.js';
import type { Shell } from './shell.js';
import { type Limits, sizeOf, storeIsFull } from './unavailable.js';

const PIECE_BYTES = 4 * 2 ** 20;
/** Room for the tree of a folder with a million names. */
const MAX_TREE_BYTES = 64 * 2 ** 20;
/** To us a .gitmodules is a file like any other. */
const UNCHECKED = ['Name', 'Url', 'Path', 'Update', 'Large', 'Parse'].map((check) => `gitmodules${check}=ignore`);

/** `ids` has one id on each line. */
export async function unpack(
  shell: Shell,
  bytes: AsyncIterable<Uint8Array>,
  ids: string,
  limits: Limits,
): Promise<void> {
  const folder = `"$STORE/incoming-${randomUUID()}"`;
  const maxObjectBytes = Math.max(limits.maxFileBytes, MAX_TREE_BYTES);
  const check = async (command: string, input = ''): Promise<string> => {
    const git = `GIT_OBJECT_DIRECTORY=${folder} GIT_ALLOC_LIMIT=${2 * maxObjectBytes} git`;
    const { ok, output, errors } = await shell.attempt(`${git} ${command}`, input);
    if (!ok) throw refusal(shown(errors).trim().slice(0, 1000));
    return output;
  };
  await shell.run(`mkdir -p ${folder}/pack && : >${folder}/received`);
  try {
    await receive(shell, bytes, `${folder}/received`, limits);
    // Strict checking refuses names such as ".git" and "..", and a tree that names an object which is not there.
    await check(`index-pack --strict=${UNCHECKED.join(',')} --stdin <${folder}/received`);
    const sizes = await check(`cat-file --batch-all-objects --batch-check='%(objectsize)'`);
    const isTooLarge = (size: string): boolean => Number(size) > maxObjectBytes;
    if (sizes.split('\n').some(isTooLarge)) throw refusal(`a file is larger than ${sizeOf(maxObjectBytes)}`);
    const kinds = await check(`cat-file --batch-check='%(objectname) %(objecttype)'`, ids);
    const missing = /^(\w+) (?!tree$)/m.exec(kinds)?.[1];
    if (missing) throw refusal(`checkpoint ${missing} is not among them`);
    // A pack counts once its index is there, so that goes last.
    await shell.run(
      `mv -f ${folder}/pack/*.pack "$STORE/objects/pack" && mv -f ${folder}/pack/* "$STORE/objects/pack"`,
    );
  } finally {
    await shell.attempt(`rm -rf ${folder}`);
  }
}

async function receive(shell: Shell, bytes: AsyncIterable<Uint8Array>, file: string, limits: Limits): Promise<void> {
  let room = limits.maxBytes - (await storedBytes(shell));
  let piece = '';
  for await (const chunk of bytes) {
    room -= chunk.length;
    if (room < 0) throw storeIsFull(limits);
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      piece += Buffer.from(chunk.subarray(at, at + PIECE_BYTES)).toString('latin1');
      if (piece.length < PIECE_BYTES) continue;
      await shell.run(`cat >>${file}`, piece);
      piece = '';
    }
  }
  await shell.run(`cat >>${file}`, piece);
}

function refusal(why: string): GloveboxError {
  return new GloveboxError(
    `These checkpoints are damaged or unsafe, and none was taken in: ${why}\nExport them again.`,
  );
}
