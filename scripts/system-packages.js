// Installs missing system programs where this user has the right to, and otherwise prints the one command that does.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { run } from './dependencies.js';

/** Each manager's command, and its names for the packages that it calls otherwise than Debian does. */
const MANAGERS = [
  {
    program: 'apt-get',
    install: 'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y',
    names: {},
  },
  { program: 'dnf', install: 'dnf install -y', names: { procps: 'procps-ng', bsdutils: 'util-linux-script' } },
  { program: 'zypper', install: 'zypper --non-interactive install', names: { bsdutils: 'util-linux' } },
  {
    program: 'pacman',
    install: 'pacman -S --noconfirm',
    names: { procps: 'procps-ng', bsdutils: 'util-linux', python3: 'python' },
  },
  { program: 'apk', install: 'apk add', names: { procps: 'procps-ng', bsdutils: 'util-linux-misc' } },
];

/**
 * @param {string} program
 * @returns {boolean}
 */
function has(program) {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

/**
 * @param {Record<string, string>} needed Debian's package for each program.
 * @returns {boolean} Whether all of them are there now.
 */
export function installSystemPackages(needed) {
  const missing = Object.entries(needed).flatMap(([program, name]) => (has(program) ? [] : [name]));
  if (missing.length === 0) return true;
  const manager = process.platform === 'linux' ? MANAGERS.find(({ program }) => has(program)) : undefined;
  if (!manager) {
    console.error(`Glovebox's sandbox needs Linux, with these packages: ${missing.join(', ')}.`);
    return false;
  }
  const names = new Map(Object.entries(manager.names));
  const command = `${manager.install} ${missing.map((name) => names.get(name) ?? name).join(' ')}`;
  const isRoot = process.getuid?.() === 0;
  if (!isRoot && spawnSync('sudo', ['-n', 'true'], { stdio: 'ignore' }).status !== 0) {
    console.error(`Some system packages are missing. Install them with:\n  sudo sh -c '${command}'`);
    return false;
  }
  console.error(`Installing system packages${isRoot ? '' : ' with sudo'}: ${missing.join(', ')}`);
  if (isRoot) run('sh', ['-c', command]);
  else run('sudo', ['-n', 'sh', '-c', command]);
  return true;
}
