// A Debian with nothing but its base system, Node and npm. It has the network, and apt has the packages on its disk.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from './cli.js';
import { ORDINARY_USER } from './engines.js';
import { cached, run } from './programs.js';

const OFFERED = ['bubblewrap', 'chromium', 'curl', 'git', 'procps', 'python3'];

/** /srv/source gets the files of the checkout as they are now, committed in a new repository. */
const FURNISH = `tar -xf "$DEBIAN"
  mkdir -p usr/local/lib/node_modules usr/local/etc srv/source
  cp "$NODE" usr/local/bin/node
  cp -r "$(dirname "$(realpath "$(command -v npm)")")/.." usr/local/lib/node_modules/npm
  for name in npm npx; do ln -s ../lib/node_modules/npm/bin/$name-cli.js usr/local/bin/$name; done
  echo "registry=$(npm config get registry)" >root/.npmrc
  if [ -n "$NODE_EXTRA_CA_CERTS" ]; then cp "$NODE_EXTRA_CA_CERTS" usr/local/etc/ca.pem; echo cafile=/usr/local/etc/ca.pem >>root/.npmrc; fi
  cp --remove-destination /etc/hosts /etc/resolv.conf etc/
  cp root/.npmrc etc/skel/
  chroot . useradd --create-home --uid ${ORDINARY_USER} user
  (cd "$ROOT"; git ls-files -co --exclude-standard -z | tar --null -T - --ignore-failed-read -c) | tar -xC srv/source
  cd srv/source; git init -q; git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm all`;

/** Its root is mounted over ours, since in a plain chroot the kernel refuses the user namespace that a sandbox needs. */
const ENTER = `mount --bind . .; cd "$PWD"; mount -t proc proc proc; mount --rbind /dev dev; mount --rbind /sys sys
  mount --move . /; exec chroot . "$@"`;

/** `root` and `user` run a script as such, in their home, and give all that it printed. The user has no sudo. */
export async function bareMachine() {
  const DEBIAN = await cached('apt-base-bare.tar', (path) =>
    run(join(ROOT, 'test/support/apt-base.sh'), ['bookworm', path, ...OFFERED]),
  );
  const cwd = mkdtempSync(join(tmpdir(), 'glovebox-bare-'));
  await run('bash', ['-ec', FURNISH], { cwd, env: { ...process.env, DEBIAN, ROOT, NODE: process.execPath } });
  const as = (id, home, path) => (script) => {
    const own = ['--mount', '--pid', '--fork', '--kill-child', 'sh', '-ec', ENTER, 'enter'];
    const who = ['setpriv', `--reuid=${id}`, `--regid=${id}`, '--clear-groups'];
    const shell = [
      'env',
      '-i',
      'NO_COLOR=1',
      `HOME=${home}`,
      `PATH=${path}`,
      'bash',
      '-ec',
      `exec 2>&1; cd; ${script}; :`,
    ];
    return run('unshare', [...own, ...who, ...shell], { cwd, env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' } });
  };
  return {
    root: as(0, '/root', '/usr/local/bin:/usr/sbin:/usr/bin'),
    user: as(ORDINARY_USER, '/home/user', '/usr/local/bin:/usr/bin'),
    remove: () => rmSync(cwd, { recursive: true, force: true }),
  };
}
