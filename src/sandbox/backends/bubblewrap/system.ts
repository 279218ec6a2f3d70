// The operating system as a sandbox sees it. /etc holds passwords and keys, so its files are chosen one by one.
import { userInfo } from 'node:os';
import type { Mount } from '../../mounts/mounts.js';
import { type HostView, namesIn } from './host-view.js';

export const HOSTNAME = 'glovebox';

export const PROGRAM_FOLDERS = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/opt'],
  ...['/nix/store', '/gnu/store'],
];
const FOLDERS = [...PROGRAM_FOLDERS, '/var/cache/fontconfig', '/var/lib/ca-certificates', '/var/lib/dpkg/status'];
const ETC_FILES = [
  ...['ssl/certs', 'ssl/cert.pem', 'ssl/ca-bundle.pem', 'ssl/openssl.cnf', 'ca-certificates/extracted'],
  ...['pki/ca-trust', 'pki/java', 'pki/tls/certs', 'pki/tls/cert.pem', 'pki/tls/openssl.cnf'],
  ...['maven/m2.conf', 'maven/logging'],
];
const ETC_NAMES = [
  /^(alternatives|ld\.so\.(cache|conf|conf\.d)|ld-musl-.*|crypto-policies|fonts|terminfo|localtime|timezone)$/,
  /^(os-release|debian_version|mime\.types|protocols|services|magic)$/,
  /^(java(-.*)?|python3(\.\d+)?|perl|php|R|mono|texmf|ImageMagick-\d+|chromium\.d)$/,
];

/** Shows the system's folders, and returns the files that are written for the sandbox alone. */
export function showSystem(view: HostView, home: string): Mount[] {
  for (const folder of FOLDERS) view.showSystem(folder);
  const chosen = (namesIn('/etc') ?? []).filter((name) => ETC_NAMES.some((pattern) => pattern.test(name)));
  for (const name of [...chosen, ...ETC_FILES]) view.show(`/etc/${name}`);
  const name = userName();
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  const files = {
    // Files of every other user appear to belong to nobody.
    passwd: `${name}:x:${uid}:${gid}::${home}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n`,
    group: `${name}:x:${gid}:\nnogroup:x:65534:\n`,
    hosts: `127.0.0.1 localhost ${HOSTNAME}\n::1 localhost\n`,
    'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files\n',
  };
  return Object.entries(files).map(([file, text]) => ({ kind: 'text', path: `/etc/${file}`, text }));
}

export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a number that has no name.
    return 'user';
  }
}
