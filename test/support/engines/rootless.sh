#!/usr/bin/env bash
# Rootless Podman, for an ordinary user who exists only in the engine's mount namespace.
#   rootless.sh up; rootless.sh enter podman info
set -euo pipefail
name=rootless
# shellcheck source=lib.sh
source "$(dirname "$(realpath "$0")")/lib.sh"

# Runs a program as that user, on the caller's network.
as_user() {
  nsenter --mount --pid --target "$(pid_of holder)" setpriv --reuid "$user" --regid "$user" --clear-groups env -C "$PWD" \
    HOME="$state/home" USER=tester XDG_RUNTIME_DIR="/run/user/$user" PATH="$state/bin:$PATH" "$@"
}

add_user() {
  local file
  echo "tester:x:$user:$user::$state/home:/bin/sh" | cat /etc/passwd - >"$state/passwd"
  echo "tester:x:$user:" | cat /etc/group - >"$state/group"
  echo 'tester:300000:65536' | tee "$state/subuid" >"$state/subgid"
  for file in passwd group subuid subgid; do
    inside mount --bind "$state/$file" "/etc/$file"
  done
  inside install -d -m 700 -o "$user" -g "$user" "$state/home" "/run/user/$user"
}

write_settings() {
  cat >"$state/containers.conf" <<TOML
[containers]
log_driver = "k8s-file"

[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
TOML
  # Podman keeps its things in one place, whatever a test's HOME is.
  mkdir "$state/bin"
  cat >"$state/bin/podman" <<SH
#!/bin/sh
export HOME=$state/home XDG_RUNTIME_DIR=/run/user/$user CONTAINERS_CONF=$state/containers.conf STORAGE_DRIVER=overlay
exec /usr/bin/podman "\$@"
SH
  chmod +x "$state/bin/podman"
}

start() {
  start_holder --pid --mount-proc
  add_user
  write_settings
  cd /
  load_images as_user podman
}

down() { tear_down; }

case ${1:-} in
  up)
    begin
    install_packages podman runc uidmap catatonit iproute2 procps
    "$here/image.sh" >/dev/null
    ensure_up holder
    ;;
  down)
    begin
    down
    ;;
  enter)
    running holder || die "not running; run $name.sh up"
    as_user "${@:2}"
    ;;
  *) usage "up | down | enter COMMAND..." ;;
esac
