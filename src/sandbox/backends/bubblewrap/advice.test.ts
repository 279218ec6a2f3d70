import { expect, test } from 'vitest';
import { adviceOnFailure, adviceOnMissing } from './advice.ts';

test.each([
  ['linux', 'ID=linuxmint\nID_LIKE="ubuntu debian"', 'apt-get install bubblewrap'],
  ['linux', 'ID="rocky"\nID_LIKE="rhel centos fedora"', 'dnf install bubblewrap'],
  ['linux', 'ID=arch', 'pacman -S bubblewrap'],
  ['linux', undefined, 'your package manager'],
  ['darwin', undefined, 'only on Linux'],
])('a missing bubblewrap on %s with %j', (platform, release, fix) => {
  expect(adviceOnMissing(platform, () => release)).toContain(fix);
});

test.each([
  [
    'setting up uid map: Permission denied',
    '/proc/sys/kernel/apparmor_restrict_unprivileged_userns',
    '1\n',
    'apparmor_parser',
  ],
  ['loopback: Failed RTM_NEWADDR', '/proc/sys/kernel/apparmor_restrict_unprivileged_userns', '1\n', '"/usr/bin/bwrap"'],
  ['Creating new namespace failed', '/proc/sys/user/max_user_namespaces', '0\n', 'user.max_user_namespaces='],
  ['No permissions to create new namespace', '/proc/sys/kernel/unprivileged_userns_clone', '0\n', 'userns_clone=1'],
  ["Can't mount proc on /newroot/proc", '/.dockerenv', '', '--security-opt'],
  ["Can't find source path /srv/x: Permission denied", '/.dockerenv', '', 'as its owner'],
])('"%s" with %s gets its fix', (stderr, file, text, fix) => {
  const advice = adviceOnFailure(`bwrap: ${stderr}\n`, '/usr/bin/bwrap', (path) => (path === file ? text : undefined));
  expect(advice).toContain(stderr);
  expect(advice).toContain(fix);
});
