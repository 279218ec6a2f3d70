import { Home } from '../../conversation/home.js';
import { UsageError } from '../../host/errors.js';
import { dollars, shorten } from '../../host/text.js';
import type { Summary } from '../../store/store.js';
import { EXIT } from '../exit-status.js';
import { complain, print, printJson } from '../output.js';
import { printTable } from '../views/table.js';

const HEADER = ['ID', 'STATUS', 'UPDATED', 'STEPS', 'COST', 'WORKSPACE', 'TASK'];

export default async function list(flags: { limit: string; parent?: string; json?: boolean }): Promise<number> {
  if (!/^[1-9]\d{0,8}$/.test(flags.limit))
    throw new UsageError(`--limit takes a whole number above 0, not "${flags.limit}".`);
  const limit = Number(flags.limit);
  await using home = await Home.open();
  const found = await home.list({ limit: limit + 1, parent: flags.parent });
  const shown = found.slice(0, limit);
  if (flags.json) shown.forEach(printJson);
  else if (shown.length > 0) printTable(HEADER, shown.map(rowOf));
  else if (flags.parent) print(`${flags.parent} has no sub-agents.\n`);
  else print('There are no conversations yet. Start one with `glovebox run TASK`, or try `glovebox demo`.\n');
  if (found.length > limit) complain(`Only the newest ${limit} are shown. --limit shows more.`);
  return EXIT.finished;
}

function rowOf({ id, status, isOwned, updated, steps, cost, workspace, title }: Summary): string[] {
  return [
    id,
    status === 'running' && !isOwned ? 'crashed' : status,
    localTime(updated),
    String(steps),
    cost === null ? 'unknown' : dollars(cost),
    shorten(workspace.split('/').at(-1) ?? '', 24),
    shorten(title, 50),
  ];
}

function localTime(iso: string): string {
  const date = new Date(iso);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, 16).replace('T', ' ') ?? '';
}
