/** The format of memory.db, described in docs/memory.md. Append to this list; never edit it. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE bases (
    id INTEGER PRIMARY KEY, project TEXT NOT NULL, name TEXT NOT NULL, directory TEXT NOT NULL, UNIQUE (project, name)
  ) STRICT;
  CREATE TABLE documents (
    id INTEGER PRIMARY KEY, base INTEGER NOT NULL, path TEXT NOT NULL, version TEXT NOT NULL, UNIQUE (base, path)
  ) STRICT;
  CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, document INTEGER, line INTEGER,
    created_at INTEGER NOT NULL, text TEXT NOT NULL
  ) STRICT;
  CREATE INDEX notes_by_document ON notes (document, project);
  CREATE VIRTUAL TABLE words USING fts5(text, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'");
  INSERT INTO words (words, rank) VALUES ('secure-delete', 1);

  CREATE TRIGGER base_removed AFTER DELETE ON bases BEGIN DELETE FROM documents WHERE base = old.id; END;
  CREATE TRIGGER document_removed AFTER DELETE ON documents BEGIN DELETE FROM notes WHERE document = old.id; END;
  CREATE TRIGGER note_removed AFTER DELETE ON notes BEGIN DELETE FROM words WHERE rowid = old.id; END;
  `,
];
