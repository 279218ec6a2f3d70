// From the settings to an image that the engine has.
import { GloveboxError } from '../../host/errors.js';
import type { SandboxSpec } from '../backend.js';
import type { ImageEngine } from './engine.js';

export type { ImageEngine } from './engine.js';

export async function resolveImage(engine: ImageEngine, spec: SandboxSpec): Promise<string> {
  const { image } = spec.settings;
  if (!image) throw new GloveboxError('Name an image with --image.');
  const { code } = await engine.run(['image', 'inspect', '--format', '{{.Id}}', image], { signal: spec.signal });
  if (code !== 0) await engine.pull(image, spec);
  return image;
}
