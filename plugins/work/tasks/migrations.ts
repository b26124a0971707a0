/** The format of tasks.db, described in docs/tasks.md. Append to this list; never edit it. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE graphs (
    key INTEGER PRIMARY KEY, root TEXT NOT NULL, name TEXT NOT NULL, revision INTEGER NOT NULL, max_threads INTEGER,
    UNIQUE (root, name)
  ) STRICT;
  CREATE TABLE tasks (
    graph INTEGER NOT NULL, id TEXT NOT NULL, revision INTEGER NOT NULL, owner TEXT NOT NULL, state TEXT NOT NULL,
    body TEXT NOT NULL, UNIQUE (graph, id)
  ) STRICT;
  CREATE INDEX tasks_by_revision ON tasks (graph, revision);
  CREATE TABLE reports (
    id INTEGER PRIMARY KEY, graph INTEGER NOT NULL, task TEXT NOT NULL, status TEXT NOT NULL, text TEXT NOT NULL,
    at INTEGER NOT NULL, unread_by TEXT
  ) STRICT;
  CREATE INDEX reports_by_task ON reports (graph, task);
  CREATE TABLE notes (graph INTEGER NOT NULL, author TEXT NOT NULL, text TEXT NOT NULL, at INTEGER NOT NULL) STRICT;
  `,
];
