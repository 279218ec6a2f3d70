// From `settings.image` to a SIF or a folder that Apptainer can run. A reference is converted once, and kept.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { GloveboxError } from '../../../host/errors.js';
import { contains, type Environment, homeFolder, privateFolderOf } from '../../../host/folders.js';
import { sha256 } from '../../../host/hash.js';
import { isAlive } from '../../../host/processes.js';
import { passesThrough, routeTo } from '../../../host/programs.js';
import { revealControls, shorten } from '../../../host/text.js';
import type { Leftover, SandboxSpec } from '../../backend.js';
import { inTurn, touch } from '../../kit/turn.js';
import { removePrivateFolder } from '../../mounts/private-folder.js';
import { readSmallFile } from '../../small-file.js';
import { apptainerFolder, type Host, makeScratch, ownEnvironment } from './container.js';

const PATH = /^[/.]|^[^:]*\.sif$/;
const ARCHIVE = /^(docker-archive|oci-archive):(?:\/\/)?(.+)$/;
const REMOTE = /^(docker|oras|library):\/\/|^docker-daemon:/;
const FOR_A_PULL = /^(HOME|DOCKER_(HOST|CONFIG)|APPTAINER_DOCKER_\w+|SSL_CERT_(FILE|DIR)|(https?|no)_proxy)$/i;
const KEPT_MS = 24 * 60 * 60 * 1000;

export interface Image {
  path: string;
  /** Changes with the content, as far as a file's times show that. */
  key: string;
}

export async function resolveSif(host: Host, spec: SandboxSpec): Promise<Image> {
  const { image } = spec.settings;
  if (!image) throw new GloveboxError('Apptainer needs an image: pass --image FILE.sif or --image docker://NAME.');
  if (PATH.test(image)) return localImage(image, spec);

  const [, transport, file] = ARCHIVE.exec(image) ?? [];
  const archive = file ? localImage(file, spec) : undefined;
  // Always with a transport: a bare name could be taken for a definition file, whose scripts run on the host.
  const reference = archive ? `${transport}:${archive.path}` : REMOTE.test(image) ? image : `docker://${image}`;
  const path = join(apptainerFolder(spec.hostEnv), `${archive?.key ?? digestOf(reference)}.sif`);
  if (!existsSync(path)) {
    const waiting = { ...spec, text: `Waiting for another process to fetch ${image}` };
    await inTurn(`${path}.lock`, waiting, async () => existsSync(path) || convert(host, reference, path, spec));
  }
  touch(path);
  writeFileSync(join(spec.privateFolder, 'apptainer-image'), path);
  const { ino, birthtimeMs } = statSync(path);
  return { path, key: digestOf([path, ino, birthtimeMs].join()) };
}

/** An agent that could change the image could make it a link to the host's own root. */
function localImage(given: string, { workspace, settings, hostEnv }: SandboxSpec): Image {
  const route = routeTo(resolve(given));
  if (!route) throw new GloveboxError(`There is no image at ${resolve(given)}. Give its absolute path.`);
  const volumes = settings.volumes.filter((volume) => volume.endsWith(':rw'));
  const writable = [workspace, ...volumes.map((volume) => volume.split(':', 1).join(''))];
  if (writable.some((folder) => passesThrough(route, folder))) {
    throw new GloveboxError(`The agent could change the image ${given}. Move it out of the workspace and the volumes.`);
  }
  if ([homeFolder(hostEnv), apptainerFolder(hostEnv)].some((folder) => contains(route.real, folder))) {
    throw new GloveboxError(`${given} holds your home folder or Glovebox's state, so it cannot be an image.`);
  }
  const { ino, size, ctimeMs } = statSync(route.real);
  return { path: route.real, key: digestOf([route.real, ino, size, ctimeMs].join()) };
}

async function convert(host: Host, reference: string, path: string, spec: SandboxSpec): Promise<void> {
  spec.stage(`Fetching ${reference} and converting it for Apptainer`);
  const scratch = makeScratch(spec.hostEnv);
  try {
    const passed = Object.entries(spec.hostEnv).filter(([name]) => FOR_A_PULL.test(name));
    const env = { ...Object.fromEntries(passed), ...ownEnvironment(host, scratch) };
    const partial = join(scratch, 'image.sif');
    const child = spawn(host.program, ['build', partial, reference], { cwd: scratch, env, signal: spec.signal });
    let last = '';
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        if (line.trim() === '') return;
        last = shorten(revealControls(line), 500);
        spec.progress(last);
      });
    }
    // Apptainer says nothing while it compresses, which can take minutes.
    const beat = setInterval(() => spec.progress('Apptainer is still at work.'), 10_000);
    const [code] = await once(child, 'close').finally(() => clearInterval(beat));
    if (code !== 0) throw new GloveboxError(`Apptainer could not get ${reference}: ${last}\nCheck the image's name.`);
    renameSync(partial, path);
  } finally {
    await removePrivateFolder(scratch);
  }
}

/** Converted images that no conversation in `keep` uses and none has for a day, and the scratch of killed processes. */
export async function apptainerLeftovers(hostEnv: Environment, keep: ReadonlySet<string>): Promise<Leftover[]> {
  const kept = [...keep].map((id) => readSmallFile(join(privateFolderOf(id, hostEnv), 'apptainer-image')));
  const leftovers: Leftover[] = [];
  for (const name of await readdir(apptainerFolder(hostEnv)).catch(() => [])) {
    const path = join(apptainerFolder(hostEnv), name);
    const info = await lstat(path).catch(() => undefined);
    const owner = /^run-(\d+)-/.exec(name)?.[1];
    if (!info || (owner ? isAlive(Number(owner)) : kept.includes(path) || Date.now() - info.mtimeMs < KEPT_MS))
      continue;
    const bytes = info.isFile() ? info.size : undefined;
    leftovers.push({ description: `Apptainer's ${name}`, bytes, remove: () => removePrivateFolder(path) });
  }
  return leftovers;
}

function digestOf(text: string): string {
  return sha256(text).slice(0, 20);
}
