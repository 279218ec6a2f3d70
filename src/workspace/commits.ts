// Packs the commits that the agent made in its own git folder into a bundle, which is only data. Of either
// repository it reads refs and objects, and no setting.
import { join, relative } from 'node:path';
import { contains } from '../host/folders.js';
import { filesOf, type Layer, layerFolder, readLayer, topOf } from '../sandbox/modes/layer.js';
import { outcomeOf, startServiceOn } from '../sandbox/modes/service.js';
import type { Place } from './service.js';

const MAX_MS = 120_000;

const SCRIPT = `
export LC_ALL=C HOME="$TMPDIR" GIT_CONFIG_NOSYSTEM=1 GIT_NO_REPLACE_OBJECTS=1
use() {
  export GIT_DIR="$TMPDIR/$1" GIT_OBJECT_DIRECTORY="$2/objects"
  mkdir "$GIT_DIR" && cp -R "$2/refs" "$3/HEAD" "$GIT_DIR" || exit
  for name in packed-refs shallow; do [ ! -f "$2/$name" ] || cp "$2/$name" "$GIT_DIR" || exit; done
}
rm -f "$STORE/commits.bundle" "$STORE/commits.bundle.lock"
use user "$USER_COMMON" "$USER_GIT"
git rev-list --no-walk --all >"$TMPDIR/known" || exit
use agent "$AGENT_COMMON" "$AGENT_GIT"
export GIT_ALTERNATE_OBJECT_DIRECTORIES="$TMPDIR/objects"
ln -s "$USER_COMMON/objects" "$TMPDIR/objects"
git symbolic-ref -q HEAD >/dev/null || git update-ref refs/heads/detached-head HEAD || exit
sed 's/^/^/' "$TMPDIR/known" >"$TMPDIR/not"
count=$(git rev-list --count --branches --stdin <"$TMPDIR/not") || exit
[ "$count" = 0 ] || git bundle create -q "$STORE/commits.bundle" --branches --stdin <"$TMPDIR/not" || exit
echo "$count"
`;

/** The commits on the agent's branches that the user's repository lacks, or why they are not known. */
export type Commits = { count: number; bundle: string } | { problem: string };

/** Undefined if there are none. */
export async function bundleCommits(
  place: Omit<Place, 'backend'>,
  own: Layer,
  isClone: boolean,
): Promise<Commits | undefined> {
  if (!own.repository) return undefined;
  const { gitFolder, common } = own.repository;
  const inClone = join(topOf(own), '.git');
  const layer = isClone || contains(own.source, common) ? own : readLayer(layerFolder(place.privateFolder, 'git'));
  if (!layer) return undefined;
  const agents = (path: string): string => (isClone ? inClone : join(filesOf(layer), relative(layer.source, path)));
  const store = join(place.privateFolder, 'commits');
  const signal = AbortSignal.timeout(MAX_MS);
  try {
    const service = await startServiceOn(isClone ? topOf(own) : layer, {
      ...place,
      script: SCRIPT,
      env: { USER_COMMON: common, USER_GIT: gitFolder, AGENT_COMMON: agents(common), AGENT_GIT: agents(gitFolder) },
      programs: ['git', 'cp', 'sed'],
      access: 'read-only',
      readable: [common],
      store,
    });
    const { output, failure } = await outcomeOf(service, { signal });
    if (failure) return { problem: failure };
    return Number(output) > 0 ? { count: Number(output), bundle: join(store, 'commits.bundle') } : undefined;
  } catch (error) {
    if (!signal.aborted) throw error;
    return { problem: 'git took more than two minutes' };
  }
}
