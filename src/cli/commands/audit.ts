import type { AuditEntry } from '../../api/team.js';
import { Home } from '../../conversation/home.js';
import { UsageError } from '../../host/errors.js';
import { revealControls } from '../../host/text.js';
import { Audit } from '../../server/team/audit.js';
import { EXIT } from '../exit-status.js';
import { printJson } from '../output.js';
import { printTable } from '../views/table.js';

const MAX_ENTRIES = 100_000;
const COLUMNS = ['time', 'user', 'action', 'target', 'detail'] as const;

interface Flags {
  user?: string;
  action?: string;
  limit: string;
  json?: boolean;
}

export default async function audit({ user, action, json, ...flags }: Flags): Promise<number> {
  const limit = Number(flags.limit);
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_ENTRIES) {
    throw new UsageError('--limit takes a whole number from 1 to 100000.');
  }
  await using home = await Home.open();
  const log = new Audit(home.store.records);
  const entries: AuditEntry[] = [];
  for (let cursor: string | null | undefined; cursor !== null && entries.length < limit; ) {
    const page = await log.page({ user, action, cursor, limit: limit - entries.length });
    entries.push(...page.entries);
    cursor = page.next;
  }
  // Users choose some of these words, and none may steer the terminal or pass for another entry.
  const cells = entries.map((entry) => COLUMNS.map((name) => revealControls(entry[name] ?? '').replace(/\s/g, ' ')));
  const header = COLUMNS.map((name) => name.toUpperCase());
  if (json) for (const entry of entries) printJson(entry);
  else printTable(header, cells);
  return EXIT.finished;
}
