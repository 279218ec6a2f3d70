// Finds out whether an overlay works, by making one. It depends on bubblewrap's version, on the kernel's, on the
// file systems of both layers, and on whether anything is mounted below the user's folder.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Layer, mountOf, writtenOf } from './layer.js';
import { type Making, outcomeOf, startServiceOn } from './service.js';

const SAMPLE = '/run/glovebox/sample';

/** Leaves litter in the layer's folder. */
export async function tryOverlay(spec: Making, layer: Layer): Promise<boolean> {
  const sample: Layer = { ...layer, folder: join(layer.folder, 'sample'), source: join(layer.folder, 'lower') };
  for (const each of [layer, sample]) {
    mkdirSync(writtenOf(each), { recursive: true });
    mkdirSync(join(each.folder, 'work'));
  }
  mkdirSync(join(sample.source, 'folder'), { recursive: true });
  writeFileSync(join(sample.source, 'folder', 'file'), '');
  // Replacing a folder needs whiteouts and extended attributes, which the mount itself does not ask for.
  const script = `cd ${SAMPLE} && rm -r folder && mkdir folder && [ ! -e folder/file ]`;
  const service = await startServiceOn(
    layer,
    {
      ...spec,
      script,
      env: {},
      programs: ['rm'],
      access: 'writable',
      readable: [],
      store: join(layer.folder, 'store'),
    },
    [mountOf(sample, SAMPLE)],
  );
  return (await outcomeOf(service, { signal: spec.signal })).failure === undefined;
}
