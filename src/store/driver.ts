// SQLite, through Node's own driver where it has a stable one and libsql elsewhere.
import { createRequire } from 'node:module';

/** Before this version, loading node:sqlite prints a warning on the user's terminal. */
const QUIET_SQLITE_SINCE = [24, 15] as const;

export type Value = string | number | null | Uint8Array;

export interface Statement {
  run(...values: Value[]): { changes: number | bigint };
  all(...values: Value[]): unknown[];
}

export interface Driver {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  close(): void;
}

type Connection = new (path: string) => Driver;

const load = createRequire(import.meta.url);

export function openDriver(path: string): Driver {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  const isQuiet = major === QUIET_SQLITE_SINCE[0] ? minor >= QUIET_SQLITE_SINCE[1] : major > QUIET_SQLITE_SINCE[0] + 1;
  const Connection: Connection = isQuiet ? load('node:sqlite').DatabaseSync : (loadLibsqlQuickly() ?? load('libsql'));
  return new Connection(path);
}

/**
 * To tell glibc from musl, libsql has Node write a whole diagnostic report, which takes longer than all the rest of
 * opening a store and looks up the name of each open socket. Given an empty one, it goes by /usr/bin/ldd.
 */
function loadLibsqlQuickly(): Connection | undefined {
  const { getReport } = process.report;
  try {
    process.report.getReport = () => ({});
    return load('libsql');
  } catch {
    return undefined;
  } finally {
    process.report.getReport = getReport;
  }
}
