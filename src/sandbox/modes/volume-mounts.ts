// The volumes as mounts. Each start checks them again, since an agent has been at work since they were given.
import { existsSync, mkdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { UsageError } from '../../host/errors.js';
import { contains, packageFile } from '../../host/folders.js';
import { sha256 } from '../../host/hash.js';
import { pathEntries, routeTo } from '../../host/programs.js';
import { maskedSettings } from '../git/credentials.js';
import { volumeGuard } from '../git/mounts.js';
import { findRepository } from '../git/repository.js';
import type { Mount } from '../mounts/mounts.js';
import { parseVolume, realHostOf, refusal, type Volume } from '../mounts/volumes.js';
import { placesOf } from '../mounts/workspace.js';
import type { WorkspaceMounts } from '../mounts/workspace-mounts.js';
import { readSmallFile } from '../small-file.js';
import { layerFolder, mountOf } from './layer.js';
import { layerFor } from './make.js';
import { clearWayTo } from './mount-point.js';
import type { Making } from './service.js';

type Place = Pick<Making, 'settings' | 'workspace' | 'mode' | 'privateFolder' | 'hostEnv'>;

export async function withVolumes(spec: Making, own: WorkspaceMounts, canOverlay: boolean): Promise<WorkspaceMounts> {
  const { workspace, hostEnv } = spec;
  const all = { mounts: [...own.mounts], pinned: [...own.pinned], warnings: [...own.warnings] };
  const volumes = realVolumes(spec);
  for (const volume of volumes) {
    const { host, guest, access } = volume;
    const covered = all.mounts.find((mount) => contains(guest, mount.path));
    if (covered) throw refusal(volume, `would cover ${covered.path}`, 'Choose another path inside.');
    clearWayTo(guest, all.mounts, statSync(host).isFile() ? 'file' : 'folder');
    const inside = (path: string) => join(guest, relative(host, path));
    const masks = () => maskedSettings(host, hostEnv).filter(({ path }) => contains(host, path));
    if (access === 'overlay') {
      const folder = folderFor(volume, volumes, spec);
      all.mounts.push(mountOf(await layerFor(spec, { folder, source: host, inner: '', canOverlay, masks }), guest));
    } else if (access === 'ro') {
      all.mounts.push({ kind: 'read-only', path: guest, source: host });
      all.mounts.push(...masks().map(({ path, text }): Mount => ({ kind: 'text', path: inside(path), text })));
    } else {
      const guard = volumeGuard(host, workspace, hostEnv);
      const moved = (mount: Mount): Mount =>
        mount.kind === 'text' ? { ...mount, path: inside(mount.path) } : sourced(mount, inside(mount.path));
      all.mounts.push({ kind: 'writable', path: guest, source: host }, ...guard.mounts.map(moved));
      all.pinned.push(...guard.pinned);
      all.warnings.push(...guard.warnings);
    }
  }
  return all;
}

function sourced({ kind, path: source }: Mount, path: string): Mount {
  return { kind: kind === 'writable' ? kind : 'read-only', path, source };
}

/** With links resolved, and outer ones first. Of two at one path inside, the later wins. */
export function realVolumes(place: Place): Volume[] {
  const { workspace, hostEnv } = place;
  const byGuest = new Map(place.settings.volumes.map(parseVolume).map((volume) => [volume.guest, volume]));
  const given = [...byGuest.values()].sort((one, other) => one.guest.length - other.guest.length);
  const writable = given.filter(({ access }) => access === 'rw').map((each) => realHostOf(each, [workspace], hostEnv));
  return given.map((volume) => {
    const real = { ...volume, host: realHostOf(volume, [workspace, ...writable], hostEnv) };
    if (volume.access === 'rw') checkWritable(real, place);
    checkUnmoved(volume, real.host, place);
    return real;
  });
}

function checkWritable(volume: Volume, { workspace, mode, hostEnv }: Place): void {
  const { host } = volume;
  const advice = 'Make it ro or overlay.';
  const found = findRepository(workspace, hostEnv);
  const repository = found && 'top' in found ? [found.top, found.common] : [];
  const overlaps = (folder: string) => contains(folder, host) || contains(host, folder);
  if (mode !== 'mount' && [workspace, ...repository].some(overlaps)) {
    throw refusal(volume, `would let the agent change the workspace or its repository in the mode "${mode}"`, advice);
  }
  if (host !== workspace && contains(host, workspace)) throw refusal(volume, 'holds the workspace', advice);
  if (
    /\/\.git(\/|$)/i.test(host) ||
    (repository[1] && !contains(repository[1], workspace) && contains(repository[1], host))
  ) {
    throw refusal(volume, "lies in git's own folder", advice);
  }
  const onPath = pathEntries(hostEnv).flatMap(placesOf);
  const programs = [...onPath.filter((path) => !contains(workspace, path)), process.execPath, packageFile('dist')];
  const held = programs.find((path) => contains(host, path));
  if (held) throw refusal(volume, `holds ${held}, from which this machine runs programs`, advice);
}

/** A link made through a volume that has since been taken out would pass every other check. */
function checkUnmoved(volume: Volume, real: string, { privateFolder }: Place): void {
  const record = join(privateFolder, 'volumes', digestOf(volume.host));
  const earlier = readSmallFile(record);
  if (earlier === real) return;
  if (earlier)
    throw refusal(volume, `led to ${earlier}, and now leads to ${real}`, 'If that is meant, name that path.');
  mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
  writeFileSync(record, real);
}

/** In the private folder, or where SANDBOX_VOLUME_OVERLAYS said when it was first needed. */
function folderFor({ host, guest }: Volume, volumes: Volume[], { privateFolder, workspace, hostEnv }: Place): string {
  const name = `volume-${digestOf(`${host}:${guest}`)}`;
  const own = layerFolder(privateFolder, name);
  if (existsSync(own)) return own;
  // A link whose folder the user has removed.
  rmSync(own, { force: true });
  if (!hostEnv.SANDBOX_VOLUME_OVERLAYS) return own;
  const outer = resolve(hostEnv.SANDBOX_VOLUME_OVERLAYS, `glovebox-${basename(privateFolder)}-${name}`);
  const shown = [workspace, ...volumes.map((volume) => volume.host)];
  const holder = shown.find((folder) => placesOf(outer).some((place) => contains(folder, place)));
  if (holder)
    throw new UsageError(`SANDBOX_VOLUME_OVERLAYS lies in ${holder}, which the agent sees. Name another folder.`);
  for (const folder of [outer, dirname(own)]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  symlinkSync(routeTo(outer)?.real ?? outer, own);
  return layerFolder(privateFolder, name);
}

function digestOf(text: string): string {
  return sha256(text).slice(0, 16);
}
