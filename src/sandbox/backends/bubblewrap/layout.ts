// All that a sandbox sees: its mounts and its environment.
//
// Bubblewrap follows links as it makes a mount point, so none may lie below a folder that the agent can rearrange.
// That is why the private home is not at the path of the user's, where workspaces and toolchains are.
import { lstatSync, renameSync, statSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { configFile, contains, homeFolder, stateFolder } from '../../../host/folders.js';
import { routeTo } from '../../../host/programs.js';
import type { SandboxSpec } from '../../backend.js';
import type { Mount } from '../../mounts/mounts.js';
import { ownCode } from '../../mounts/own-code.js';
import { makePrivate } from '../../mounts/private-folder.js';
import { HOME, PRIVATE_INSTALLS, PRIVATE_PROGRAMS } from '../../mounts/private-home.js';
import { findRipgrep, RIPGREP_FOLDER, ripgrepMounts } from '../../mounts/ripgrep.js';
import { workspaceMounts } from '../../mounts/workspace-mounts.js';
import { userSettings } from '../../user-settings.js';
import { HostView } from './host-view.js';
import { showSystem, userName } from './system.js';
import { showToolchains } from './toolchains.js';

/** Neither name says "node", so `pkill -f node` spares the guest. */
export const GUEST_COMMAND = ['/run/glovebox/runtime', '/run/glovebox/guest.cjs'] as const;

export interface Layout {
  /** Outer ones first. */
  mounts: Mount[];
  env: Record<string, string>;
  registries: string[];
  hasRipgrep: boolean;
  pinned: string[];
  warnings: string[];
}

/** Also makes the private folders. */
export async function prepareLayout(spec: SandboxSpec): Promise<Layout> {
  const { workspace, privateFolder, hostEnv } = spec;
  const home = makePrivate(privateFolder, 'home');
  const tmp = makePrivate(privateFolder, 'tmp');
  const folders = await workspaceMounts(spec, { canOverlay: true });
  const hidden = [homeFolder(hostEnv), stateFolder(hostEnv), configFile(hostEnv), privateFolder];
  const view = new HostView(
    workspace,
    hidden.flatMap((path) => routeTo(path)?.real ?? []),
  );
  const systemFiles = showSystem(view, HOME);
  const toolchains = showToolchains(view, hostEnv, workspace);
  const user = userSettings(hostEnv, workspace);
  for (const path of user.certificates) view.show(path);

  const isPlain = spec.mode === 'mount' && spec.settings.volumes.length === 0;
  const shown = isPlain ? view.mounts() : (await import('./beside.js')).beside(view.mounts(), folders.mounts, spec);
  const fromHost: Mount[] = [...shown, ...folders.mounts, ...ownCode(spec)];
  const ripgrep = findRipgrep();
  const mounts: Mount[] = [
    { kind: 'writable', path: HOME, source: home },
    { kind: 'writable', path: '/tmp', source: tmp },
    { kind: 'link', path: '/var/tmp', target: '../tmp' },
    { kind: 'link', path: GUEST_COMMAND[0], target: process.execPath },
    { kind: 'read-only', path: GUEST_COMMAND[1], source: spec.guestScript },
    ...ripgrepMounts(ripgrep),
    ...systemFiles,
    ...user.mounts,
    ...fromHost,
  ];
  const activeEnvironment = toolchains.path.filter((entry) => entry === `${toolchains.env.VIRTUAL_ENV}/bin`);
  const path = new Set([
    ...activeEnvironment,
    ...PRIVATE_PROGRAMS,
    ...toolchains.path,
    '/usr/bin',
    '/bin',
    RIPGREP_FOLDER,
  ]);
  const name = userName();
  const identity = { HOME, USER: name, LOGNAME: name, SHELL: '/bin/bash', GIT_CONFIG_SYSTEM: '/etc/gitconfig' };
  return {
    mounts: inOrder(anchored(mounts, tmp)),
    env: { ...identity, PATH: [...path].join(':'), ...PRIVATE_INSTALLS, ...toolchains.env, ...user.env },
    registries: user.registries,
    hasRipgrep: ripgrep !== undefined,
    pinned: folders.pinned,
    warnings: [...folders.warnings, ...(spec.readOnly ? [] : warningsAbout(spec))],
  };
}

/** Makes each name in /tmp that has mounts below it a mount of its own, and clears the way to it. */
function anchored(mounts: Mount[], tmp: string): Mount[] {
  const names = new Set(mounts.flatMap((mount) => /^\/tmp\/([^/]+)/.exec(mount.path)?.[1] ?? []));
  const anchors: Mount[] = [];
  for (const name of names) {
    const path = `/tmp/${name}`;
    const direct = mounts.find((mount) => mount.path === path);
    if (!direct) anchors.push({ kind: 'empty', path });
    const needsFolder = !direct || lstatSync(('source' in direct && direct.source) || path).isDirectory();
    const place = join(tmp, name);
    const found = lstatSync(place, { throwIfNoEntry: false });
    if (!found || (found.isDirectory() && needsFolder)) continue;
    if (found.isSymbolicLink() || (found.isFile() && found.size === 0)) unlinkSync(place);
    else renameSync(place, join(tmp, `moved-${Date.now()}-${name.slice(0, 50)}`));
  }
  // A workspace in /var/tmp needs that to be a folder.
  const usesVarTmp = mounts.some((mount) => mount.path.startsWith('/var/tmp/'));
  return [...anchors, ...mounts.filter((mount) => !(usesVarTmp && mount.path === '/var/tmp'))];
}

/** Of two mounts at one path, the later wins. */
function inOrder(mounts: Mount[]): Mount[] {
  const byPath = new Map(mounts.map((mount) => [mount.path, mount]));
  return [...byPath.values()].sort((one, other) => one.path.length - other.path.length);
}

function warningsAbout({ workspace, mode: workspaceMode, guestScript }: SandboxSpec): string[] {
  const warnings: string[] = [];
  for (const [name, path] of Object.entries({ Glovebox: guestScript, Node: process.execPath })) {
    if (workspaceMode !== 'mount' || !contains(workspace, path)) continue;
    warnings.push(
      `${name} is installed inside the workspace, so the agent can change code that your next run loads. ` +
        'Install it somewhere else.',
    );
  }
  const { uid, mode } = statSync(workspace);
  const ownUid = process.getuid?.();
  if (uid !== ownUid && !(mode & 0o002)) {
    warnings.push(
      `The workspace is owned by uid ${uid}, and the sandbox runs as uid ${ownUid} with no special rights, so the ` +
        "agent may be unable to change its files. Run Glovebox as the owner, or change the workspace's owner.",
    );
  }
  return warnings;
}
