// The workspace in the modes `overlay` and `clone`. Nothing of the user's is mounted writable, or written by us.
import { join, relative } from 'node:path';
import { contains } from '../../host/folders.js';
import { maskedSettings } from '../git/credentials.js';
import { findRepository } from '../git/repository.js';
import { userGitMounts } from '../git/user-config.js';
import type { Mount } from '../mounts/mounts.js';
import type { WorkspaceMounts } from '../mounts/workspace-mounts.js';
import { makeClone } from './clone.js';
import { type Layer, layerFolder, mountOf, readLayer, topOf } from './layer.js';
import { layerFor } from './make.js';
import { clearWayTo } from './mount-point.js';
import type { Making } from './service.js';

export async function privateWorkspace(spec: Making, canOverlay: boolean): Promise<WorkspaceMounts> {
  const { workspace, hostEnv } = spec;
  const layer = await workspaceLayer(spec, canOverlay);
  const { repository } = layer;
  const around = spec.mode === 'clone' ? aroundClone(layer) : await aroundOverlay(spec, layer, canOverlay);
  // Some people keep their worktrees inside a bare repository.
  clearWayTo(workspace, around, 'folder');
  const found = repository ?? findRepository(workspace, hostEnv);
  return {
    mounts: [
      ...userGitMounts(hostEnv, workspace, repository?.gitFolder ?? join(workspace, '.git')),
      ...around,
      mountOf(layer, workspace),
    ],
    pinned: [],
    warnings: found && 'problem' in found ? [`Git will not work in the sandbox: ${found.problem}.`] : [],
  };
}

export async function workspaceLayer(spec: Making, canOverlay: boolean): Promise<Layer> {
  const { workspace, hostEnv } = spec;
  const folder = layerFolder(spec.privateFolder, 'workspace');
  if (spec.mode === 'clone') return readLayer(folder) ?? makeClone(spec, folder);
  const found = findRepository(workspace, hostEnv);
  const repository = found && 'top' in found ? found : undefined;
  const inner = relative(repository?.top ?? workspace, workspace);
  const masks = () => maskedSettings(workspace, hostEnv);
  return layerFor(spec, { folder, source: workspace, inner, repository, canOverlay, masks });
}

/** From a subfolder, the rest of the work tree is read-only, as it is in the mode `mount`. */
function aroundClone(layer: Layer): Mount[] {
  if (!layer.repository || layer.inner === '') return [];
  const { top } = layer.repository;
  return [
    { kind: 'read-only', path: top, source: topOf(layer) },
    { kind: 'writable', path: join(top, '.git'), source: join(topOf(layer), '.git') },
  ];
}

async function aroundOverlay(spec: Making, { repository }: Layer, canOverlay: boolean): Promise<Mount[]> {
  if (!repository) return [];
  const { workspace, hostEnv } = spec;
  const { top, common } = repository;
  const mounts: Mount[] = top === workspace ? [] : [{ kind: 'read-only', path: top }];
  if (contains(workspace, common)) return mounts;
  const folder = layerFolder(spec.privateFolder, 'git');
  const masks = () => maskedSettings(workspace, hostEnv);
  const layer = await layerFor(spec, { folder, source: common, inner: '', canOverlay, masks });
  return [...mounts, mountOf(layer, common)];
}
