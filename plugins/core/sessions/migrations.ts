/** The format of sessions.db, described in docs/session-format.md. Append to this list; never edit it. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE sessions (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    project TEXT NOT NULL,
    cwd TEXT NOT NULL,
    token TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    head INTEGER,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    name TEXT,
    parent_id TEXT,
    role TEXT,
    task TEXT,
    round TEXT,
    preview TEXT NOT NULL,
    UNIQUE (id, project)
  ) STRICT;
  CREATE INDEX sessions_by_project ON sessions (project, updated_at);

  CREATE TABLE entries (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    session INTEGER NOT NULL,
    parent INTEGER,
    type TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX entries_by_session ON entries (session, id);

  CREATE TABLE usage (
    session INTEGER, period INTEGER, provider TEXT, model TEXT,
    requests INTEGER, input REAL, output REAL, cache_read REAL, cache_write REAL, cost REAL,
    PRIMARY KEY (session, period, provider, model)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE attachments (hash TEXT PRIMARY KEY, released_at INTEGER, data BLOB NOT NULL) STRICT;
  CREATE TABLE attachment_uses (hash TEXT, session INTEGER, PRIMARY KEY (hash, session)) STRICT, WITHOUT ROWID;
  `,
];
