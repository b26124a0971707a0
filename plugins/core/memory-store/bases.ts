import { explain, Host, type Scope } from "tenon/plugin-api";
import type { Knowledge, KnowledgeBase, Passage } from "tenon/plugin-api/memory";
import type { Database } from "tenon/plugin-api/storage";
import { listDocuments, passagesOf } from "./documents.ts";
import { addNote, anyWordOf, ownerOf, SCOPE } from "./notes.ts";

interface BaseRow {
  readonly id: number;
  readonly project: string;
  readonly directory: string;
}

function update(db: Database, { id: base, project }: BaseRow, found: ReadonlyMap<string, string>): void {
  const rows = db.prepare("SELECT path, version FROM documents WHERE base = ?").raw().all(base);
  const known = new Map(rows as [string, string][]);
  for (const [path, version] of known) {
    if (found.get(path) !== version) db.prepare("DELETE FROM documents WHERE base = ? AND path = ?").run(base, path);
  }
  const insert = db.prepare("INSERT INTO documents (base, path, version) VALUES (?, ?, ?)");
  for (const [path, version] of found) {
    if (known.get(path) === version) continue;
    const document = insert.run(base, path, version).lastInsertRowid;
    for (const passage of passagesOf(path)) addNote(db, { ...passage, project, document });
  }
}

export function basesIn(db: Database, scope: Scope): Knowledge {
  const list = (project: string): KnowledgeBase[] =>
    db
      .prepare<[string], KnowledgeBase>(
        `SELECT name, directory, ${SCOPE}, (SELECT count(*) FROM documents WHERE base = bases.id) AS files
         FROM bases WHERE project IN ('', ?) ORDER BY name`,
      )
      .all(project);

  return {
    list: async (project) => list(project),

    async add(root, base) {
      const { name, directory } = base;
      const [project, found] = [ownerOf(root, base.scope), await listDocuments(scope, directory)];
      db.transaction(() => {
        db.prepare("DELETE FROM bases WHERE project = ? AND name = ?").run(project, name);
        const added = db.prepare("INSERT INTO bases VALUES (NULL, ?, ?, ?)").run(project, name, directory);
        update(db, { id: Number(added.lastInsertRowid), project, directory }, found);
      }).immediate();
      return { ...base, files: found.size };
    },

    async search(project, query, limit, hides) {
      for (const base of db.prepare<[string], BaseRow>("SELECT * FROM bases WHERE project IN ('', ?)").all(project)) {
        const found = await listDocuments(scope, base.directory).catch((error: unknown) => {
          scope.use(Host).warn(`A knowledge base was not brought up to date: ${explain(error)}`, error);
        });
        if (found) db.transaction(update).immediate(db, base, found);
      }
      const best = `
        SELECT bases.name AS base, path, line, notes.text FROM words JOIN notes ON notes.id = words.rowid
        JOIN documents ON documents.id = document JOIN bases ON bases.id = documents.base
        WHERE words MATCH ? AND notes.project IN ('', ?) ORDER BY rank`;
      const passages: Passage[] = [];
      for (const passage of db.prepare<unknown[], Passage>(best).iterate(anyWordOf(query), project)) {
        if (passages.length >= limit) break;
        if (!hides?.(passage.path)) passages.push(passage);
      }
      return passages;
    },

    remove: async (project, name) =>
      db.prepare("DELETE FROM bases WHERE project IN ('', ?) AND name = ?").run(project, name).changes > 0,
  };
}
