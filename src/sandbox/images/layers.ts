// What is built on top of an image. A tag is a hash of all below and in its layer, so a change rebuilds only from there.
// The slow and steady layers come first. Glovebox's own code is in none: it arrives in the kit.
import type { SandboxSettings } from '../../events/settings.js';
import { sha256 } from '../../host/hash.js';

/** Under `localhost`, so that no engine asks a registry for it. */
export const REPOSITORY = 'localhost/glovebox';

export interface Layer {
  tag: string;
  /** Such as "the python extra". */
  what: string;
  /** Run as root. */
  command: string[];
}

/** `pick APT APK DNF` installs the list that goes with the image's package manager. */
const INSTALL = `set -ef
has() { command -v "$1" >/dev/null; }
pick() {
  if has apt-get; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $1
    apt-get clean
    find /var/lib/apt/lists -type f -delete
  elif has apk; then
    apk add --no-cache $2
  elif dnf=$(command -v dnf || command -v microdnf); then
    "$dnf" install -y --setopt=install_weak_deps=0 $3
    "$dnf" clean all
  else
    echo 'This image has no apt, apk or dnf to install packages with.' >&2
    exit 1
  fi
}
`;

/** An engine repeats a command that fails. On one line, it does not bury the cause. */
const RUN_FIRST_ARGUMENT = 'script=$(printf %b "$1"); shift; eval "$script"';

const EXTRAS = {
  browser: `pick 'chromium fonts-liberation' 'chromium font-liberation' 'chromium liberation-sans-fonts'
"$(command -v chromium || command -v chromium-browser)" --version`,
  // The kernel belongs in the Python that the image puts first, which need not be the system's.
  python: `case $(command -v python3 || true) in
  '' | /usr/bin/python3 | /bin/python3) pick python3-ipykernel py3-ipykernel python3-ipykernel ;;
  *) python3 -m pip install --no-cache-dir ipykernel ;;
esac
python3 -c 'import ipykernel'`,
};

export function tagOf(kind: string, content: unknown): string {
  return `${REPOSITORY}:${kind}-${sha256(JSON.stringify(content)).slice(0, 20)}`;
}

/** `base` says exactly what lies below: an image's id, or a content tag. */
export function layersOn(base: string, { extras, packages }: Pick<SandboxSettings, 'extras' | 'packages'>): Layer[] {
  const layers: Layer[] = [];
  const add = (kind: string, what: string, script: string, words: string[] = []) => {
    const command = [
      '/bin/sh',
      '-c',
      RUN_FIRST_ARGUMENT,
      'install',
      (INSTALL + script).replaceAll('\n', '\\n'),
      ...words,
    ];
    layers.push({ tag: tagOf(kind, [layers.at(-1)?.tag ?? base, command]), what, command });
  };
  for (const extra of [...new Set(extras)].sort()) add(`versioned-${extra}`, `the ${extra} extra`, EXTRAS[extra]);
  if (packages.length > 0) add('lock', 'the packages', 'pick "$*" "$*" "$*"', [...new Set(packages)].sort());
  return layers;
}

export function dockerfileOf({ command }: Layer, parent: string, user: string): string {
  const lines = [`FROM ${parent}`, 'USER 0', `RUN ${JSON.stringify(command)}`];
  return [...lines, ...(/^[\w.:-]+$/.test(user) ? [`USER ${user}`] : []), ''].join('\n');
}
