// Makes a layer, the first time that it is needed. What was chosen then holds for the whole conversation.
import { chmodSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { GloveboxError, UsageError } from '../../host/errors.js';
import { contains } from '../../host/folders.js';
import { inspect } from '../git/repository.js';
import { removePrivateFolder } from '../mounts/private-folder.js';
import { copyFiles } from './copy.js';
import { type Layer, readLayer, sealLayer, writtenOf } from './layer.js';
import { tryOverlay } from './overlay.js';
import type { Making } from './service.js';

export interface Wanted extends Omit<Layer, 'kind'> {
  canOverlay: boolean;
  /** Files of the user's for which the agent gets other text. */
  masks(): { path: string; text: string }[];
}

export async function layerFor(spec: Making, { canOverlay, masks, ...wanted }: Wanted): Promise<Layer> {
  const earlier = readLayer(wanted.folder);
  if (earlier?.kind === 'overlay' && !canOverlay) {
    throw new UsageError(
      `This conversation's changes to ${earlier.source} are in the kernel's overlay, which only bubblewrap can show. ` +
        'Resume it with --sandbox bubblewrap, or fork it.',
    );
  }
  if (earlier) return earlier;

  await emptyFolder(wanted.folder);
  const overlay: Layer = { ...wanted, kind: 'overlay' };
  const isOverlay = canOverlay && !prefersCopy(spec) && (await tryOverlay(spec, overlay));
  const layer: Layer = isOverlay ? overlay : { ...wanted, kind: 'copy' };
  await emptyFolder(layer.folder);
  if (isOverlay) {
    mkdirSync(join(layer.folder, 'work'));
    mirrorFolders(layer, layer.source);
  } else {
    await copyFiles(spec, layer);
  }
  for (const { path, text } of masks()) {
    if (contains(layer.source, path)) mask(layer, path, text);
  }
  sealLayer(layer);
  return layer;
}

export async function emptyFolder(folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const name of readdirSync(folder)) await removePrivateFolder(join(folder, name));
}

function prefersCopy({ hostEnv: { GLOVEBOX_OVERLAY: choice } }: Making): boolean {
  if (!choice || choice === 'auto' || choice === 'copy') return choice === 'copy';
  throw new UsageError('GLOVEBOX_OVERLAY must be "auto" or "copy".');
}

/** An overlay shows a folder with the mode that it has in the upper layer. */
function mirrorFolders(layer: Layer, folder: string): void {
  if (folder !== layer.source) mirrorFolders(layer, dirname(folder));
  const upper = join(writtenOf(layer), relative(layer.source, folder));
  mkdirSync(upper, { recursive: true });
  chmodSync(upper, statSync(folder).mode | 0o700);
}

/** The file itself is replaced: a mount over it would not hold once the agent had moved its folder. */
function mask(layer: Layer, path: string, text: string): void {
  if (layer.kind === 'overlay') mirrorFolders(layer, dirname(path));
  const file = join(writtenOf(layer), relative(layer.source, path));
  if (!inspect(dirname(file))) throw new GloveboxError(`${dirname(path)} changed while it was copied. Try again.`);
  rmSync(file, { force: true });
  writeFileSync(file, text, { flag: 'wx' });
}
