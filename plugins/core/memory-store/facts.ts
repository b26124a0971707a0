import type { Memory, Recollection } from "tenon/plugin-api/memory";
import type { Database } from "tenon/plugin-api/storage";
import { addNote, anyWordOf, ownerOf, SCOPE } from "./notes.ts";

const FIELDS = `CAST(notes.id AS TEXT) AS id, notes.text, ${SCOPE}, created_at AS createdAt`;
const VISIBLE = "document IS NULL AND project IN ('', ?)";

export function factsIn(db: Database): Memory {
  const select = (rest: string, ...values: unknown[]): Recollection[] =>
    db.prepare<unknown[], Recollection>(`SELECT ${FIELDS} FROM ${rest}`).all(...values);

  return {
    async remember(root, { text, scope }) {
      const project = ownerOf(root, scope);
      const store = db.transaction((): Recollection => {
        const [known] = select("notes WHERE document IS NULL AND project = ? AND text = ?", project, text);
        return known ?? { id: String(addNote(db, { project, text })), text, scope, createdAt: Date.now() };
      });
      return store.immediate();
    },
    recall: async (project, query, limit) =>
      select(
        `words JOIN notes ON notes.id = words.rowid WHERE words MATCH ? AND ${VISIBLE} ORDER BY rank LIMIT ?`,
        anyWordOf(query),
        project,
        limit,
      ),
    list: async (project, limit = -1) =>
      select(`notes WHERE ${VISIBLE} ORDER BY notes.id DESC LIMIT ?`, project, limit),
    async forget(project, id, scope) {
      const [fact] = select(`notes WHERE ${VISIBLE} AND notes.id = ?`, project, id);
      if (!fact || (scope && fact.scope !== scope)) return undefined;
      db.pragma("secure_delete = ON");
      db.prepare("DELETE FROM notes WHERE id = ?").run(fact.id);
      return fact;
    },
  };
}
