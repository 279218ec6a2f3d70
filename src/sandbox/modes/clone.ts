// A private clone of the workspace's repository, made in the service sandbox. It holds what was committed, shares no
// file with the user's repository, and has none of its hooks or settings but the addresses of its remotes.
import { appendFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { GloveboxError, UsageError } from '../../host/errors.js';
import { contains, type Environment } from '../../host/folders.js';
import { formatSettings, keyOf, parseSettings } from '../git/config-file.js';
import { withoutSecrets } from '../git/credentials.js';
import { findRepository, inspect, type Repository } from '../git/repository.js';
import { readSmallFile } from '../small-file.js';
import { filesOf, type Layer, sealLayer, topOf } from './layer.js';
import { emptyFolder } from './make.js';
import { type Making, outcomeOf, startServiceOn } from './service.js';

const CARRIED_OVER = /^(remote\..*\.(url|pushurl|fetch)|branch\..*\.(remote|merge))$/;
const NO_COMMIT = '\0no commit';
const UNCOMMITTED = '\0uncommitted';

const SCRIPT = String.raw`
exec 2>&1
export LC_ALL=C HOME="$TMPDIR" GIT_CONFIG_NOSYSTEM=1 GIT_OPTIONAL_LOCKS=0
printf '[safe]\ndirectory = *\n[gc]\nauto = 0\n[maintenance]\nauto = false\n' >"$HOME/.gitconfig"
git clone --progress --bare --no-local --template= "$USER_GIT" "$STORE/files/.git" && cd "$STORE/files" || exit
git rev-parse -q --verify HEAD >/dev/null || { printf '\0no commit'; exit 1; }
git config core.bare false && git config --remove-section remote.origin &&
  git fetch -q --no-tags --update-shallow "$USER_GIT" '+refs/remotes/*:refs/remotes/*' &&
  rm -f .git/FETCH_HEAD && git checkout --progress -f && mkdir -p "./$INNER" || exit
[ -z "$(git --work-tree="$USER_TOP" -C "$USER_TOP/$INNER" --git-dir="$PWD/.git" status --porcelain --ignore-submodules . 2>/dev/null | head -n 1)" ] ||
  printf '\0uncommitted'
`;

export function repositoryToClone(workspace: string, env: Environment): Repository {
  const found = findRepository(workspace, env);
  if (found && 'top' in found) return found;
  const cause = found?.problem ?? `${workspace} is not in one`;
  throw new UsageError(`The mode "clone" needs a git repository, and ${cause}. Use --mode overlay.`);
}

export async function makeClone(spec: Making, folder: string): Promise<Layer> {
  const { workspace } = spec;
  const repository = repositoryToClone(workspace, spec.hostEnv);
  const { top, gitFolder, common } = repository;
  const layer: Layer = { kind: 'copy', folder, source: workspace, inner: relative(top, workspace), repository };
  spec.stage(`Cloning ${top}`);
  await emptyFolder(folder);
  const service = await startServiceOn(top, {
    ...spec,
    script: SCRIPT,
    env: { USER_GIT: gitFolder, USER_TOP: top, INNER: layer.inner },
    programs: ['git', 'rm'],
    access: 'read-only',
    readable: contains(top, common) ? [] : [common],
    store: folder,
  });
  const { output, failure } = await outcomeOf(service, spec);
  if (output.endsWith(NO_COMMIT)) {
    throw new UsageError(`${top} has no commit to clone. Commit something, or use --mode overlay.`);
  }
  if (failure || !inspect(filesOf(layer))?.isDirectory()) {
    const said = failure ? output.trim().slice(-500) || failure : `a link leads to ${layer.inner} in its last commit`;
    throw new GloveboxError(`${top} could not be cloned: ${said}\nMend that, or use --mode overlay.`);
  }
  if (output.endsWith(UNCOMMITTED)) {
    spec.warn('The clone has the last commit, and not your uncommitted work. --mode overlay would show that too.');
  }
  const settings = parseSettings(readSmallFile(join(common, 'config')) ?? '') ?? [];
  const remotes = settings.filter((setting) => CARRIED_OVER.test(keyOf(setting))).flatMap(withoutSecrets);
  appendFileSync(join(topOf(layer), '.git', 'config'), formatSettings(remotes));
  sealLayer(layer);
  return layer;
}
