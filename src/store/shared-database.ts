// The stores of one process share a connection, which is safe because none of their transactions awaits anything.
// SQLite cannot close a file's descriptor while another connection of the process has a lock on that file, so a server
// would keep one for each conversation that it ever had open at the same time.
import { statSync } from 'node:fs';
import { Database } from './database.js';

export interface SharedDatabase {
  database: Database;
  /** The last to let go closes it. */
  release(): void;
}

const connections = new Map<string, { database: Database; users: Set<symbol> }>();

export async function shareDatabase(path: string): Promise<SharedDatabase> {
  const known = connections.get(identityOf(path));
  // A newer Glovebox may have migrated it meanwhile.
  known?.database.version();
  const connection = known ?? { database: await Database.open(path), users: new Set() };
  const identity = identityOf(path);
  const user = Symbol();
  connection.users.add(user);
  connections.set(identity, connection);
  return {
    database: connection.database,
    release() {
      if (!connection.users.delete(user) || connection.users.size > 0) return;
      if (connections.get(identity) === connection) connections.delete(identity);
      connection.database.close();
    },
  };
}

/** Another file may have taken its place. */
function identityOf(path: string): string {
  try {
    return `${statSync(path, { bigint: true }).ino} ${path}`;
  } catch {
    return path;
  }
}
