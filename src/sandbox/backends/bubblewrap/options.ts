// A layout as bubblewrap's options. Only those of version 0.6 are used, but for an overlay, which is tried first.
import { dirname } from 'node:path';
import { contains } from '../../../host/folders.js';
import type { Mount } from '../../mounts/mounts.js';
import { HOSTNAME } from './system.js';

/** Gives bubblewrap some bytes on a descriptor of their own, and returns its number. */
export type Feed = (content: string | Buffer) => string;

export function optionsFor(mounts: Mount[], isRoot: boolean, feed: Feed): string[] {
  const empty = mounts.filter((mount) => mount.kind === 'empty').map((mount) => mount.path);
  // With no capabilities at all, root still owns the kernel's settings in /proc.
  const readOnly = [...empty, ...(isRoot ? ['/proc'] : []), '/'];
  return [
    ...['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL', '--hostname', HOSTNAME],
    ...['--proc', '/proc', '--dev', '/dev', '--chdir', '/'],
    ...mounts.flatMap((mount) => optionFor(mount, mounts, feed)),
    ...readOnly.flatMap((path) => ['--remount-ro', path]),
  ];
}

function optionFor(mount: Mount, mounts: Mount[], feed: Feed): string[] {
  switch (mount.kind) {
    case 'read-only':
    case 'writable': {
      const { kind, path, source = path, over } = mount;
      if (!over) return [kind === 'writable' ? '--bind' : '--ro-bind', source, path];
      const upper = kind === 'writable' ? ['--overlay', source, over.work] : ['--overlay-src', source, '--ro-overlay'];
      return ['--overlay-src', over.lower, ...upper, path];
    }
    case 'link':
      return ['--symlink', mount.target, mount.path];
    case 'empty':
      return ['--tmpfs', mount.path];
    case 'text': {
      // A plain file in the sandbox's own root is cheaper than a mount.
      const coversHostFile = mounts.some((other) => contains(other.path, dirname(mount.path)));
      return ['--perms', '0644', coversHostFile ? '--ro-bind-data' : '--file', feed(mount.text), mount.path];
    }
  }
}
