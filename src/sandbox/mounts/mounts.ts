// What a sandbox sees at a path, in terms that any back end can carry out.

export type Mount =
  /**
   * The host's `source`, which is by default the same path. It is a real path: no back end follows a link.
   * With `over`, which only a back end that asked for it gets, `source` is the upper layer of the kernel's overlay.
   */
  | { kind: 'read-only' | 'writable'; path: string; source?: string; over?: { lower: string; work: string } }
  /** A read-only file with this content. */
  | { kind: 'text'; path: string; text: string }
  | { kind: 'link'; path: string; target: string }
  /** An empty, read-only folder. */
  | { kind: 'empty'; path: string };

export function asReadOnly(mount: Mount): Mount {
  return mount.kind === 'writable' ? { ...mount, kind: 'read-only' } : mount;
}
