// What to do when bubblewrap is missing or will not start.
import { readFileSync } from 'node:fs';

const INSTALLERS: [RegExp, string][] = [
  [/debian|ubuntu/, 'sudo apt-get install bubblewrap'],
  [/fedora|rhel|centos|amzn/, 'sudo dnf install bubblewrap'],
  [/\barch\b/, 'sudo pacman -S bubblewrap'],
  [/suse/, 'sudo zypper install bubblewrap'],
  [/alpine/, 'sudo apk add bubblewrap'],
  [/gentoo/, 'sudo emerge sys-apps/bubblewrap'],
  [/nixos/, 'nix-env -iA nixos.bubblewrap'],
];

/** Reads a file of the system. Undefined if it is not there. */
type ReadSystemFile = (path: string) => string | undefined;

export function adviceOnMissing(platform: string, read: ReadSystemFile = readSystemFile): string {
  if (platform !== 'linux') {
    return (
      'The sandbox needs bubblewrap, which runs only on Linux. Run Glovebox in a Linux virtual machine ' +
      '(on Windows, WSL 2), or pass --sandbox local to run commands with no isolation at all.'
    );
  }
  const names = read('/etc/os-release')?.match(/^ID(_LIKE)?=.*/gm) ?? [];
  const command = INSTALLERS.find(([family]) => family.test(names.join(' ')))?.[1];
  const fix = command ? `Install it with: ${command}` : 'Install the package "bubblewrap" with your package manager.';
  return `The sandbox needs bubblewrap, and no bwrap program is on PATH. ${fix}`;
}

export function adviceOnFailure(stderr: string, program: string, read: ReadSystemFile = readSystemFile): string {
  const said = stderr.trim() || 'it ended without a message';
  return `The bubblewrap sandbox did not start: ${said}\n${fixFor(stderr, program, read)}`;
}

function fixFor(stderr: string, program: string, read: ReadSystemFile): string {
  const setting = (name: string): string | undefined => read(`/proc/sys/${name}`)?.trim();
  if (/unknown option/i.test(stderr)) return 'Install bubblewrap 0.6 or later.';
  if (/source path|can't chdir/i.test(stderr)) return 'Check that this path exists, and run Glovebox as its owner.';
  if (!/namespace|[ug]id map|loopback|mount proc|make \/ slave|pivot_root|not permitted/i.test(stderr)) {
    return 'Check that "bwrap --unshare-all --ro-bind / / true" works, and see docs/sandbox.md.';
  }
  if (setting('user/max_user_namespaces') === '0') {
    return 'User namespaces are turned off. Turn them on with: sudo sysctl -w user.max_user_namespaces=15000';
  }
  if (setting('kernel/unprivileged_userns_clone') === '0') {
    return 'User namespaces are turned off. Turn them on with: sudo sysctl -w kernel.unprivileged_userns_clone=1';
  }
  if (read('/.dockerenv') !== undefined || read('/run/.containerenv') !== undefined) {
    return (
      'This is a container that does not allow a sandbox inside it. Start it with --security-opt seccomp=unconfined ' +
      '--security-opt apparmor=unconfined --security-opt systempaths=unconfined (for Podman, --security-opt ' +
      'unmask=ALL), or pass --sandbox local if the container is isolation enough.'
    );
  }
  if (setting('kernel/apparmor_restrict_unprivileged_userns') === '1') {
    const profile = `abi <abi/4.0>, profile bwrap ${JSON.stringify(program)} flags=(unconfined) { userns, }`;
    return (
      'AppArmor keeps bubblewrap from making a user namespace, as on Ubuntu 24.04. Allow it with:\n' +
      `  echo '${profile.replaceAll("'", "'\\''")}' | sudo tee /etc/apparmor.d/bwrap\n` +
      '  sudo apparmor_parser -r /etc/apparmor.d/bwrap'
    );
  }
  return 'The kernel refused to make namespaces. Run Glovebox outside any chroot or other sandbox; on Windows, use WSL 2.';
}

function readSystemFile(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}
