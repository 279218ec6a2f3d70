// The stored format. Its version is the number of migrations that have run. Add to this list; never edit an entry.
// A new table or column goes in transfer.ts too, or backups will lack it.
export const MIGRATIONS = [
  `CREATE TABLE conversations (
     id       TEXT PRIMARY KEY,
     created  TEXT NOT NULL,
     updated  TEXT NOT NULL,
     digest   TEXT NOT NULL,
     last_seq INTEGER NOT NULL,
     owner    TEXT,
     epoch    INTEGER NOT NULL,
     expires  INTEGER NOT NULL
   );
   CREATE TABLE events (
     conversation TEXT NOT NULL,
     seq          INTEGER NOT NULL,
     type         TEXT NOT NULL,
     json         TEXT NOT NULL,
     PRIMARY KEY (conversation, seq)
   );
   CREATE TABLE blobs (
     conversation TEXT NOT NULL,
     hash         TEXT NOT NULL,
     bytes        BLOB NOT NULL,
     PRIMARY KEY (conversation, hash)
   );
   CREATE TABLE inbox (
     id           INTEGER PRIMARY KEY AUTOINCREMENT,
     conversation TEXT NOT NULL,
     json         TEXT NOT NULL
   );
   CREATE INDEX inbox_by_conversation ON inbox (conversation);`,
  // Without it, finding a long log's settings or checkpoints reads all of that log.
  'CREATE INDEX events_by_type ON events (conversation, type, seq);',
  `CREATE TABLE records (
     kind TEXT NOT NULL,
     key  TEXT NOT NULL,
     json TEXT NOT NULL,
     PRIMARY KEY (kind, key)
   );`,
  // Without it, each page of the list, and each look for sub-agents, reads every conversation.
  `CREATE INDEX conversations_by_parent
     ON conversations (iif(json_valid(digest), json_extract(digest, '$.parent'), NULL), updated DESC, id);`,
];
