// Two levels of a folder. The first level gets the room first, so that one crowded subfolder cannot hide the rest.
import { withCommas } from '../../host/text.js';
import type { Files, Listing } from '../../sandbox/files.js';
import { GuestError } from '../../sandbox/guest.js';
import { VIEW_CHARACTERS } from './view.js';

const LISTED_ENTRIES = 1000;
const TOP_ENTRIES = 300;
const NESTED_ENTRIES = 40;
const MARKS = { file: '', folder: '/', link: '@', other: '' };

type Entry = Listing['entries'][number];

export async function viewFolder(files: Files, path: string): Promise<string> {
  const top = choose(await files.list(path, LISTED_ENTRIES), TOP_ENTRIES, VIEW_CHARACTERS);
  if (top.shown.length === 0 && top.note === '') return '[The folder is empty.]';
  let room = VIEW_CHARACTERS - top.shown.map(label).join('\n').length;
  const rows: string[] = [];
  for (const entry of top.shown) {
    const inside = entry.kind === 'folder' && room > 0 ? await viewNested(files, `${path}/${entry.name}`) : '';
    room -= inside.length;
    rows.push(label(entry) + (room > 0 ? inside : ''));
  }
  if (top.note) rows.push(top.note);
  if (room <= 0) rows.push('[Cut short: the later folders are not opened. View one to see what it holds.]');
  return rows.join('\n');
}

async function viewNested(files: Files, path: string): Promise<string> {
  try {
    const { shown, note } = choose(await files.list(path, LISTED_ENTRIES), NESTED_ENTRIES, VIEW_CHARACTERS / 10);
    return [...shown.map(label), ...(note ? [note] : [])].map((row) => `\n  ${row}`).join('');
  } catch (error) {
    if (!(error instanceof GuestError)) throw error;
    return `\n  [cannot be listed: ${error.code}]`;
  }
}

function choose({ entries, total }: Listing, most: number, characters: number): { shown: Entry[]; note: string } {
  const visible = entries.filter(({ name }) => !name.startsWith('.'));
  let room = characters;
  const shown = visible.slice(0, most).filter((entry) => {
    room -= label(entry).length + 1;
    return room >= 0;
  });
  const hidden = entries.length - visible.length;
  const more = total - hidden - shown.length;
  const counts = [more > 0 && `${withCommas(more)} more`, hidden > 0 && `${withCommas(hidden)} hidden`].filter(Boolean);
  return { shown, note: counts.length > 0 ? `[${counts.join(' and ')}; use ls -A]` : '' };
}

/** A name with a line end in it would otherwise read as two entries. */
function label({ name, kind }: Entry): string {
  return (/[\0-\x1f]/.test(name) ? JSON.stringify(name) : name) + MARKS[kind];
}
