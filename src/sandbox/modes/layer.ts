// A layer is one conversation's private version of a folder of the user's: the kernel's overlay, or a copy.
// Its folder is made once, and `made.json` is written last, so one that lacks it was cut short and is made anew.
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../events/json.js';
import { GloveboxError } from '../../host/errors.js';
import { routeTo } from '../../host/programs.js';
import type { Mount } from '../mounts/mounts.js';
import { removePrivateFolder } from '../mounts/private-folder.js';

const Made = z.object({
  /** A clone is a kind of copy. */
  kind: z.enum(['overlay', 'copy']),
  /** The user's folder. */
  source: z.string(),
  /** The way from the top of the work tree to `source`. A copy keeps it, so that git's paths hold. */
  inner: z.string(),
  repository: z.object({ top: z.string(), gitFolder: z.string(), common: z.string() }).optional(),
  /** Whatever changed in the layer after this is no part of what the user had. */
  time: z.number(),
});

export interface Layer extends Omit<z.infer<typeof Made>, 'time'> {
  folder: string;
}

export type MadeLayer = Layer & { time: number };

/** `name` is `workspace`, `git` or that of a volume. A volume's may be a link to where the user wants it. */
export function layerFolder(privateFolder: string, name: string): string {
  const folder = join(privateFolder, 'layers', name);
  return routeTo(folder)?.real ?? folder;
}

/** Undefined unless it was made to the end. */
export function readLayer(folder: string): MadeLayer | undefined {
  const file = join(folder, 'made.json');
  if (!existsSync(file)) return undefined;
  const made = Made.safeParse(parseJson(readFileSync(file, 'utf8'))).data;
  if (made) return { ...made, folder };
  throw new GloveboxError(`${file} is damaged. Fork the conversation to go on from its last checkpoint.`);
}

export function sealLayer({ folder, ...made }: Layer): void {
  writeFileSync(join(folder, 'made.new'), JSON.stringify({ ...made, time: Date.now() + 1 }), { flush: true });
  renameSync(join(folder, 'made.new'), join(folder, 'made.json'));
}

/** Where a service finds the top of the work tree. For an overlay, nothing is there on the host. */
export function topOf({ folder }: Layer): string {
  return join(folder, 'files');
}

export function filesOf(layer: Layer): string {
  return join(topOf(layer), layer.inner);
}

/** Where the agent's writes land on the host. */
export function writtenOf(layer: Layer): string {
  return layer.kind === 'overlay' ? join(layer.folder, 'upper') : filesOf(layer);
}

export function mountOf(layer: Layer, path: string, kind: 'read-only' | 'writable' = 'writable'): Mount {
  const mount = { kind, path, source: writtenOf(layer) };
  return layer.kind === 'copy' ? mount : { ...mount, over: { lower: layer.source, work: join(layer.folder, 'work') } };
}

/** Removes the layers that SANDBOX_VOLUME_OVERLAYS put outside the private folder. */
export async function removeOuterLayers(privateFolder: string): Promise<void> {
  const layers = join(privateFolder, 'layers');
  for (const entry of existsSync(layers) ? readdirSync(layers, { withFileTypes: true }) : []) {
    if (entry.isSymbolicLink()) await removePrivateFolder(layerFolder(privateFolder, entry.name));
  }
}
