// A note is a remembered fact, or a passage of a document. One index holds both.
import { indexedText, matchExpression } from "tenon/plugin-api/kit/full-text";
import type { Recollection } from "tenon/plugin-api/memory";
import type { Database } from "tenon/plugin-api/storage";

/** What is the user's belongs to no project. */
export const ownerOf = (project: string, scope: Recollection["scope"]): string => (scope === "user" ? "" : project);

export const SCOPE = "iif(project = '', 'user', 'project') AS scope";

export interface Note {
  readonly project: string;
  readonly text: string;
  readonly document?: number | bigint;
  readonly line?: number;
}

export function addNote(db: Database, { project, text, document, line }: Note): number | bigint {
  const { lastInsertRowid: id } = db
    .prepare("INSERT INTO notes (project, document, line, created_at, text) VALUES (?, ?, ?, ?, ?)")
    .run(project, document ?? null, line ?? null, Date.now(), text);
  db.prepare("INSERT INTO words (rowid, text) VALUES (?, ?)").run(id, indexedText(text));
  return id;
}

const COMMON = new Set(
  "a an and are as at be but by can do does for from how i if in is it me my of on or please so that the this to we what when with you".split(
    " ",
  ),
);
const MAX_TERMS = 100;

/** A question in plain words matches any of them. Scripts without spaces are taken two letters at a time. */
export function anyWordOf(query: string): string {
  const words = indexedText(query.slice(0, 4000)).match(/ \S (?= \S )|[\p{L}\p{N}\p{M}]+/gu) ?? [];
  const terms = words.map((word, at) => (word.startsWith(" ") ? `"${word}${words[at + 1]}"` : word));
  const telling = [...new Set(terms)].filter((term) => !COMMON.has(term)).slice(0, MAX_TERMS);
  return matchExpression(telling.join(" "), "any") ?? '""';
}
