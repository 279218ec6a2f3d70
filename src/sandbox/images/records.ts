// Which built images this state folder has used, and when. An image with no record here is someone else's.
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GloveboxError } from '../../host/errors.js';
import { type Environment, privateFolderOf, stateFolder } from '../../host/folders.js';
import type { Leftover, SandboxPlace } from '../backend.js';
import type { ImageEngine } from './engine.js';
import { REPOSITORY } from './layers.js';

/** A build takes minutes, so an image that is in daily use stays. */
const KEPT_MS = 24 * 60 * 60 * 1000;
const RECORD = /^(source|versioned-[a-z]+|lock)-[0-9a-f]{20}$/;

function recordsFolder({ name }: ImageEngine, hostEnv: Environment): string {
  return join(stateFolder(hostEnv), 'images', name);
}

export function recordOf(engine: ImageEngine, hostEnv: Environment, tag: string): string {
  return join(recordsFolder(engine, hostEnv), nameOf(tag));
}

export function nameOf(tag: string): string {
  return tag.slice(REPOSITORY.length + 1);
}

export function recordUse(engine: ImageEngine, { hostEnv, privateFolder }: SandboxPlace, tags: string[]): void {
  for (const folder of [recordsFolder(engine, hostEnv), join(privateFolder, 'image-tags')]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const tag of tags) writeFileSync(join(folder, nameOf(tag)), tag);
  }
}

/** Built images that no container and no conversation in `keep` uses, and that none has used for a day. */
export async function imageLeftovers(
  engine: ImageEngine,
  hostEnv: Environment,
  keep: ReadonlySet<string>,
): Promise<Leftover[]> {
  const kept = new Set([...keep].flatMap((id) => namesIn(join(privateFolderOf(id, hostEnv), 'image-tags'))));
  const leftovers: Leftover[] = [];
  for (const name of namesIn(recordsFolder(engine, hostEnv))) {
    const tag = `${REPOSITORY}:${name}`;
    const record = recordOf(engine, hostEnv, tag);
    if (!RECORD.test(name) || kept.has(name) || Date.now() - statSync(record).mtimeMs < KEPT_MS) continue;
    const image = await engine.run(['image', 'inspect', '--format', '{{.Size}}', tag]);
    if (image.code !== 0) continue;
    const users = await engine.run(['ps', '--all', '--quiet', '--filter', `ancestor=${tag}`]);
    if (users.stdout.trim() !== '') continue;
    const remove = async () => {
      const { code, stderr } = await engine.run(['rmi', tag]);
      if (code !== 0) throw new GloveboxError(`${engine.name} could not remove ${tag}: ${stderr.trim()}`);
      rmSync(record, { force: true });
    };
    // An engine counts the layers below in a size, so only a base's is near to what is freed.
    const bytes = name.startsWith('source-') ? Number(image.stdout) : undefined;
    leftovers.push({ description: `image ${tag}`, bytes, remove });
  }
  // Upper layers first.
  const depth = ({ description }: Leftover) =>
    [':lock', ':versioned-python', ':versioned', ':source'].findIndex((kind) => description.includes(kind));
  return leftovers.sort((one, other) => depth(one) - depth(other));
}

function namesIn(folder: string): string[] {
  return statSync(folder, { throwIfNoEntry: false }) ? readdirSync(folder) : [];
}
