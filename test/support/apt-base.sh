#!/usr/bin/env bash
# Writes a Debian root file system whose apt can install the named packages with no network. Needs root and mmdebstrap.
#   apt-base.sh SUITE OUT.tar PACKAGE...
set -euo pipefail
suite=$1 out=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
apt-config dump | sed -En '/^Acquire::(Check-|https?::)/p' >"$work/apt.conf"
cat >"$work/hook" <<HOOK
#!/bin/sh -e
chroot "\$1" apt-get clean
chroot "\$1" apt-get install -y --download-only --no-install-recommends $*
mkdir "\$1/srv/debs"
mv "\$1"/var/cache/apt/archives/*.deb "\$1/srv/debs"
(cd "\$1/srv/debs" && dpkg-scanpackages . >Packages)
echo 'deb [trusted=yes] file:/srv/debs ./' >"\$1/etc/apt/sources.list"
rm -f "\$1"/etc/apt/sources.list.d/*
HOOK
chmod +x "$work/hook"
TMPDIR=$work unshare --mount mmdebstrap --variant=apt --aptopt="$work/apt.conf" \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook="$work/hook" "$suite" "$work/root.tar" "deb http://deb.debian.org/debian $suite main"
tar --delete --wildcards -f "$work/root.tar" './dev/?*'
mv "$work/root.tar" "$out"
