// Copies a folder into a layer, in the service sandbox. No link is followed.
import { GloveboxError } from '../../host/errors.js';
import type { Layer } from './layer.js';
import { type Making, outcomeOf, startServiceOn } from './service.js';

const UNREAD = '\0';

/** What cannot be read could not be read in place either, and a file may go while the copy is under way. */
const SCRIPT = String.raw`
export LC_ALL=C
mkdir -p "$STORE/files/$INNER" && cd "$SOURCE" || exit
case $(cp --help 2>&1) in
  *--reflink=*) set -- --reflink=auto --preserve=mode,timestamps,links ;;
  *) set -- -p ;;
esac
cp -RPv "$@" . "$STORE/files/$INNER" 2>"$TMPDIR/errors" && exit
[ -s "$TMPDIR/errors" ] || exit 1
! grep -v -e ': Permission denied$' -e ': No such file or directory$' "$TMPDIR/errors" >&2 || exit 1
printf '\0'
head -n 3 "$TMPDIR/errors" | cut -c 1-500
`;

export async function copyFiles(spec: Making, { source, inner, folder }: Layer): Promise<void> {
  spec.stage(`Copying ${source}`);
  const service = await startServiceOn(source, {
    ...spec,
    script: SCRIPT,
    env: { SOURCE: source, INNER: inner },
    programs: ['cp', 'grep'],
    access: 'read-only',
    readable: [],
    store: folder,
  });
  const progress = (line: string) => spec.progress(line.replace(/ -> .*/, ''));
  const { output, failure } = await outcomeOf(service, { signal: spec.signal, progress });
  if (failure) {
    throw new GloveboxError(`${source} could not be copied: ${failure}\nCheck that the disk of ${folder} has room.`);
  }
  const [, unread] = output.split(UNREAD);
  if (unread) spec.warn(`The copy of ${source} lacks what could not be read, such as:\n${unread.trim()}`);
}
