// From the settings to an image that the engine has: pulled or built, with the extras and packages on top.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, GloveboxError, messageOf } from '../../host/errors.js';
import { packageFile } from '../../host/folders.js';
import { sha256 } from '../../host/hash.js';
import { revealControls, shorten } from '../../host/text.js';
import type { SandboxSpec } from '../backend.js';
import { inTurn } from '../kit/turn.js';
import { readSmallFile } from '../small-file.js';
import type { ImageEngine } from './engine.js';
import { dockerfileOf, layersOn, tagOf } from './layers.js';
import { nameOf, recordOf, recordUse } from './records.js';
import { copySource, readDockerfile } from './source.js';

export type { ImageEngine } from './engine.js';
export { imageLeftovers } from './records.js';

const COPIES = 'dockerfiles';
const SHOWN_LINES = 12;

interface Build {
  tag: string;
  what: string;
  advice: string;
  /** Gives a folder that holds `Dockerfile` and `context/`. */
  prepare(): Promise<string>;
}

export async function resolveImage(engine: ImageEngine, spec: SandboxSpec): Promise<string> {
  try {
    return await resolve(engine, spec);
  } catch (error) {
    if (spec.signal.aborted || !codeOf(error)) throw error;
    throw new GloveboxError(`The image could not be prepared: ${messageOf(error)}. Check that path, and the disk.`);
  }
}

async function resolve(engine: ImageEngine, spec: SandboxSpec): Promise<string> {
  const { image, dockerfile } = spec.settings;
  const base = image ?? (dockerfile ? await userImage(engine, dockerfile, spec) : await defaultImage(engine, spec));
  const layers = layersOn(image ? await pulledId(engine, image, spec) : base, spec.settings);
  const tags = [...(image ? [] : [base]), ...layers.map((layer) => layer.tag)];
  if (tags.length > 0) recordUse(engine, spec, tags);
  const top = layers.at(-1)?.tag;
  if (!top || (await inspect(engine, top, '{{.Id}}', spec))) return top ?? base;

  for (const [index, layer] of layers.entries()) {
    const parent = layers[index - 1]?.tag ?? base;
    const advice = 'Check the names, and that the image can reach its package servers.';
    const prepare = async () =>
      folderWith(
        dockerfileOf(layer, parent, (await inspect(engine, parent, '{{.Config.User}}', spec)) ?? ''),
        layer.tag,
        spec,
      );
    await buildOnce(engine, { ...layer, advice, prepare }, spec);
  }
  return top;
}

async function pulledId(engine: ImageEngine, image: string, spec: SandboxSpec): Promise<string> {
  const present = await inspect(engine, image, '{{.Id}}', spec);
  if (present) return present;
  await engine.pull(image, spec);
  const pulled = await inspect(engine, image, '{{.Id}}', spec);
  if (pulled) return pulled;
  throw new GloveboxError(`${engine.name} pulled ${image} but does not list it. Give the image's full name.`);
}

async function defaultImage(engine: ImageEngine, spec: SandboxSpec): Promise<string> {
  const text = readFileSync(packageFile('images', 'Dockerfile'), 'utf8');
  const tag = tagOf('source', [text]);
  const advice = 'Check that the engine can reach Docker Hub and Debian, or name an image with --image.';
  const prepare = async () => folderWith(text, tag, spec);
  await buildOnce(engine, { tag, what: 'the default image', advice, prepare }, spec);
  return tag;
}

/**
 * The agent may edit a Dockerfile, and a build runs outside the network policy. So a conversation keeps the copy from
 * which its first sandbox was built, and builds from nothing else. Until a build succeeds, no agent has run in it.
 */
async function userImage(engine: ImageEngine, path: string, spec: SandboxSpec): Promise<string> {
  const copy = join(spec.privateFolder, COPIES, sha256(path).slice(0, 16));
  const kept = readSmallFile(join(copy, 'tag'));
  if (!kept) emptyFolder(copy);
  else if (readDockerfile(path, spec)?.text !== readSmallFile(join(copy, 'Dockerfile'))) {
    spec.warn(
      `${path} has changed. This conversation keeps the one that it began with; a new one would build it anew.`,
    );
  }
  const tag = kept || (await copySource(path, copy, spec));
  const advice = 'A build is given only the files that COPY and ADD name, and no link.';
  await buildOnce(engine, { tag, what: path, advice, prepare: async () => copy }, spec);
  if (!kept) writeFileSync(join(copy, 'tag'), tag);
  return tag;
}

/** For a conversation that takes its settings from another, whose agent may have edited the Dockerfile since. */
export function inheritDockerfiles(fromPrivateFolder: string, toPrivateFolder: string): void {
  const copies = join(fromPrivateFolder, COPIES);
  if (existsSync(copies)) cpSync(copies, join(toPrivateFolder, COPIES), { recursive: true });
}

async function buildOnce(engine: ImageEngine, build: Build, spec: SandboxSpec): Promise<void> {
  const { tag, what, advice } = build;
  const exists = () => inspect(engine, tag, '{{.Id}}', spec);
  if (await exists()) return;
  const waiting = { ...spec, text: `Waiting for another process to build ${what}` };
  await inTurn(`${recordOf(engine, spec.hostEnv, tag)}.lock`, waiting, async () => {
    if (await exists()) return;
    spec.stage(`Building ${what}, which is kept for next time`);
    const folder = await build.prepare();
    const last: string[] = [];
    const onLine = (raw: string) => {
      const line = shorten(revealControls(raw.replace(/\x1b\[[\d;]*m|\r/g, '')), 300);
      if (line.trim() === '') return;
      if (last.push(line) > SHOWN_LINES) last.shift();
      spec.progress(line);
    };
    // Podman's own format has no place for SHELL and HEALTHCHECK.
    const options = ['--force-rm', '--tag', tag, ...(engine.name === 'podman' ? ['--format', 'docker'] : [])];
    const args = ['build', ...options, '--file', join(folder, 'Dockerfile'), join(folder, 'context')];
    const { code } = await engine.run(args, { signal: spec.signal, onLine });
    spec.signal.throwIfAborted();
    if (code !== 0) throw new GloveboxError(`${engine.name} could not build ${what}:\n${last.join('\n')}\n${advice}`);
  });
}

async function inspect(engine: ImageEngine, ref: string, field: string, { signal }: SandboxSpec) {
  const { code, stdout } = await engine.run(['image', 'inspect', '--format', field, ref], { signal });
  return code === 0 ? stdout.trim() : undefined;
}

function folderWith(dockerfile: string, tag: string, { privateFolder }: SandboxSpec): string {
  const folder = join(privateFolder, 'builds', nameOf(tag));
  emptyFolder(folder);
  mkdirSync(join(folder, 'context'));
  writeFileSync(join(folder, 'Dockerfile'), dockerfile);
  return folder;
}

function emptyFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}
