// The variables of the agent's commands: the image's own, then the user's registries and certificates.
import { copyFileSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { passesThrough, routeTo } from '../../../host/programs.js';
import type { SandboxSpec } from '../../backend.js';
import type { Mount } from '../../mounts/mounts.js';
import { HOME, PRIVATE_INSTALLS } from '../../mounts/private-home.js';
import { RIPGREP_FOLDER } from '../../mounts/ripgrep.js';
import { userSettings } from '../../user-settings.js';
import { containerFolder } from './owned.js';

const CERTIFICATES = '/run/glovebox/certificates';
/** How OpenSSL names the certificates in a folder. */
const HASHED_NAME = /^[0-9a-f]{8}\.\d+$/;
const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** The image may set any of these otherwise. */
const DEFAULTS = {
  LANG: 'C.UTF-8',
  ...PRIVATE_INSTALLS,
  // As root, tar would give what it unpacks to the archive's owners.
  TAR_OPTIONS: '--no-same-owner',
};

export interface ContainerEnvironment {
  env: Record<string, string>;
  mounts: Mount[];
  registries: string[];
}

export function environmentFor(
  image: Record<string, string>,
  userName: string,
  spec: SandboxSpec,
): ContainerEnvironment {
  const user = userSettings(spec.hostEnv, spec.workspace);
  const folder = join(containerFolder(spec), 'certificates');
  const copies = copyCertificates(user.certificates, folder, spec.workspace);
  const fromUser = Object.entries(user.env).map(([name, value]) => [name, copies.get(value) ?? value]);
  const env = variablesFor(image, userName, Object.fromEntries(fromUser));
  const mounts: Mount[] = [...user.mounts, { kind: 'read-only', path: CERTIFICATES, source: folder }];
  return { env, mounts, registries: user.registries };
}

export function variablesFor(
  image: Record<string, string>,
  userName: string,
  fromUser: Record<string, string> = {},
): Record<string, string> {
  const { TMPDIR: _mayNotLast, ...fromImage } = image;
  return {
    ...DEFAULTS,
    ...fromImage,
    ...fromUser,
    LANG: image.LANG ?? DEFAULTS.LANG,
    HOME,
    USER: userName,
    LOGNAME: userName,
    GIT_CONFIG_SYSTEM: '/etc/gitconfig',
    PATH: [
      `${HOME}/.local/bin`,
      image.PATH ?? SYSTEM_PATH,
      `${HOME}/.cargo/bin`,
      `${HOME}/go/bin`,
      RIPGREP_FOLDER,
    ].join(':'),
  };
}

/** Copies, at new paths: a mount at the host's path would cover the image's own, and links would lead nowhere. */
function copyCertificates(paths: string[], folder: string, workspace: string): Map<string, string> {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const realOf = (path: string) => {
    const route = routeTo(path);
    return route && !passesThrough(route, workspace) ? route.real : undefined;
  };
  const copyFile = (path: string, copy: string) => {
    const real = realOf(path);
    if (real && statSync(real).isFile()) copyFileSync(real, copy);
  };
  const copies = new Map<string, string>();
  for (const path of new Set(paths.filter(realOf))) {
    const name = String(copies.size);
    copies.set(path, `${CERTIFICATES}/${name}`);
    copyFile(path, join(folder, name));
    if (!statSync(path).isDirectory()) continue;
    mkdirSync(join(folder, name));
    for (const entry of readdirSync(path).filter((each) => HASHED_NAME.test(each))) {
      copyFile(join(path, entry), join(folder, name, entry));
    }
  }
  return copies;
}
