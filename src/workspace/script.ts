// What every service runs first, in POSIX sh.
//
// Each service makes a git directory of its own in its scratch folder, and all share the store's objects. So no
// setting of the user's is read, no lock is shared between processes, and none outlives a kill. The store holds:
//   objects/   files and trees; a checkpoint is a tree
//   index      the newest index, as a cache of what is unchanged
//   ledger     a line for each checkpoint: its id, and those of the lists of ignored and of skipped paths
//   wanted     paths to record even if ignored: those once recorded, and those that nested repositories track

export const ALWAYS_IGNORED = [
  ...['node_modules/', '.venv/', 'venv/', '__pycache__/', '.tox/', '.gradle/', '.next/'],
  ...['.mypy_cache/', '.pytest_cache/', '.ruff_cache/'],
];
const IGNORED_WITHOUT_GITIGNORE = ['/build/', '/dist/', '/target/'];

const SETUP = String.raw`
export LC_ALL=C HOME="$TMPDIR" GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1
export GIT_DIR="$TMPDIR" GIT_WORK_TREE="$WORKSPACE" GIT_OBJECT_DIRECTORY="$STORE/objects"
mkdir -p "$TMPDIR/refs" "$TMPDIR/info" "$STORE/objects/pack" && cd "$WORKSPACE" || exit
echo 'ref: refs/heads/none' >"$TMPDIR/HEAD"
# Else glibc returns zlib's memory to the kernel after each file, which doubles the time of a large record.
export MALLOC_TRIM_THRESHOLD_=16777216
case $(git version) in
  *' 2.3'[0-5].*) sync='fsyncObjectFiles = true' unsynced=core.fsyncObjectFiles=false ;;
  *' 2.36.'*) sync='fsync = objects' unsynced=core.fsync=none ;;
  *) sync='fsync = objects' ;;
esac
printf '%s\n' '[core]' "$sync" 'compression = 1' 'protectHFS = true' '[index]' 'version = 4' >"$TMPDIR/config"
echo '* -text !eol !filter !ident !working-tree-encoding !diff !merge' >"$TMPDIR/info/attributes"
printf '%s\n' ${ALWAYS_IGNORED.join(' ')} >"$TMPDIR/info/exclude"
printf '%s\n' ${IGNORED_WITHOUT_GITIGNORE.join(' ')} >"$TMPDIR/output-folders"
case $OSTYPE in
  darwin*) STAT_FLAG=-f STAT_FORMAT='//%Xp %z %m %c %N' ;;
  *) STAT_FLAG=-c STAT_FORMAT='//%f %s %Y %Z %n' ;;
esac
export STAT_FLAG STAT_FORMAT
`;

const LOOKING = String.raw`
list() {
  [ -e .gitignore ] || set -- "$@" --exclude-from="$TMPDIR/output-folders"
  git ls-files -z --exclude-standard "$@"
}

scan() {
  git diff-files -z --name-status >"$TMPDIR/changed" & changed=$!
  list --others >"$TMPDIR/new" & new=$!
  list --others --ignored --directory 2>/dev/null | git hash-object -w --stdin; ignored=$?
  stat "$STAT_FLAG" "$STAT_FORMAT" "$USER_GIT/index" 2>/dev/null || echo
  wait $changed; changed=$?
  wait $new; new=$?
  for status in $changed $new $ignored; do [ $status = 0 ] || return $status; done
  cat "$TMPDIR/changed" && printf '\0' && cat "$TMPDIR/new"
}

# No path holds two slashes in a row, so they can start a row.
inspect() {
  xargs -0 sh -c 'stat "$STAT_FLAG" "$STAT_FORMAT" -- "$@" 2>/dev/null
    for path; do
      if [ -d "$path" ]; then [ -w "$path" ]; else [ -r "$path" ]; fi || printf "//denied %s\n" "$path"
    done' sh
}

# Reads a copy of another repository's index, and nothing else of it.
tracked() (
  cp "$1/index" "$TMPDIR/theirs" || exit
  for shared in "$1"/sharedindex.*; do [ ! -f "$shared" ] || cp "$shared" "$TMPDIR"; done
  export GIT_INDEX_FILE="$TMPDIR/theirs" GIT_WORK_TREE="$2"
  shift 2
  list --cached "$@"
) 2>/dev/null

tracked_in_nested() (
  folder=$(cat; echo /) && cd "./$folder" && tracked "$(git rev-parse --resolve-git-dir .git)" "$PWD"
)
`;

const KEEPING = `
load_index() {
  [ -e "$STORE/index" ] || [ -e "$STORE/ledger" ] || return 0
  cp -p "$STORE/index" "$TMPDIR/index" && git write-tree && return
  rm -f "$TMPDIR/index"
  set -- $(tail -n 1 "$STORE/ledger")
  git read-tree "$1" || git read-tree --empty
} >/dev/null 2>&1

save_index() {
  git write-tree && TZ=UTC0 touch -t "$2" "$TMPDIR/index" &&
    cp -p "$TMPDIR/index" "$STORE/index-$1" && mv -f "$STORE/index-$1" "$STORE/index"
}

add() { git "$@" update-index -z --add --remove --replace --stdin; }

# Git streams the files that it thinks big into one pack, with one sync. Before 2.37 it would make a pack for each.
add_many() {
  [ "$unsynced" ] || { add -c core.bigFileThreshold=0; return; }
  add -c "$unsynced" && { sync -f "$STORE" 2>/dev/null || sync; }
}

# For each new file git lists the store's packs again, which a large first checkpoint avoids by filling an empty folder.
# A pack counts once its index is there. Links and empty files are not packed.
add_apart() (
  [ -z "$unsynced" ] || { add_many; exit; }
  apart=$(mktemp -d "$STORE/incoming-XXXXXX") || exit
  trap 'rm -rf "$apart"' EXIT
  (GIT_OBJECT_DIRECTORY="$apart" && add_many) && cd "$apart" || exit
  for file in pack/*.pack pack/*.idx; do
    [ ! -e "$file" ] || mv -f "$file" "$STORE/objects/pack" || exit
  done
  for folder in ??; do
    [ ! -d "$folder" ] || { mkdir -p "$STORE/objects/$folder" && mv -f "$folder"/* "$STORE/objects/$folder"; } || exit
  done
)

# Puts the new trees in one pack, with one sync. If it fails, save_index writes them one by one.
pack_trees() (
  trap 'rm -rf "$TMPDIR/trees"' EXIT
  mkdir "$TMPDIR/trees" || exit
  GIT_OBJECT_DIRECTORY="$TMPDIR/trees" GIT_ALTERNATE_OBJECT_DIRECTORIES="$STORE/objects" git write-tree || exit
  GIT_OBJECT_DIRECTORY="$TMPDIR/trees" git cat-file --batch-all-objects --batch-check='%(objectname)' |
    GIT_ALTERNATE_OBJECT_DIRECTORIES="$TMPDIR/trees" git pack-objects -q --window=0 --non-empty "$STORE/objects/pack/pack"
)

# Runs git on a spare index, which leaves the recording one alone.
aside() { GIT_INDEX_FILE="$TMPDIR/aside" git "$@"; }
`;

export const SCRIPT = SETUP + LOOKING + KEEPING;

/** One from each package that the scripts use, since Nix gives each package a folder of its own. */
export const PROGRAMS = ['git', 'cat', 'xargs'];
