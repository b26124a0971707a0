import { UsageError } from "tenon/plugin-api";
import { partsOf } from "tenon/plugin-api/kit/entry-parts";
import { matchExpression, passageOf } from "tenon/plugin-api/kit/full-text";
import { isInside } from "tenon/plugin-api/kit/paths";
import type { SearchHit, SearchQuery } from "tenon/plugin-api/session-library";
import type { Store } from "../directory.ts";
import { infoOf } from "../library.ts";
import type { Sql } from "../sql.ts";
import type { SessionRow } from "../store.ts";
import { KEYS_PER_MS, tagOf, withIndex } from "./indexing.ts";

/** Only so many matches, the newest, are ranked. A word that is everywhere then costs little more than a rare one. */
const MAX_RANKED = 2000;
const MAX_QUERY = 2000;

/** Parts of one moment take the keys that follow. It would take 57 million to run this far. */
const MAX_DRIFT_MS = 3_600_000;

interface Match {
  readonly seq: number;
  readonly part: number;
  readonly session: number;
}

const listed = (values: readonly unknown[] | undefined): string | null =>
  values?.length ? JSON.stringify(values) : null;

const among = (column: string, list: string): string =>
  `(@${list} IS NULL OR ${column} IN (SELECT value FROM json_each(@${list})))`;

/** The keys of the sessions that pass the filters, as JSON, or `null` if there is no such filter. */
function sessionKeys(log: Sql, { project, cwd, roles, taskIds, threadIds, rounds }: SearchQuery): string | null {
  const lists = { roles: listed(roles), tasks: listed(taskIds), ids: listed(threadIds), rounds: listed(rounds) };
  if (project === undefined && cwd === undefined && !Object.values(lists).some(Boolean)) return null;
  const leads =
    "(role IS NULL OR parent_id IS NULL) AND (id, project) IN (SELECT parent_id, project FROM sessions WHERE task IS NOT NULL)";
  const text = `
    SELECT key, cwd FROM sessions
    WHERE (@project IS NULL OR project = @project)
      AND ${among("task", "tasks")} AND ${among("id", "ids")} AND ${among("round", "rounds")}
      AND (${among("coalesce(role, 'session')", "roles")} OR (${among("'orchestrator'", "roles")} AND ${leads}))`;
  const rows = log.all<SessionRow>(text, { ...lists, project: project ?? null });
  return JSON.stringify(rows.filter((row) => cwd === undefined || isInside(cwd, row.cwd)).map(({ key }) => key));
}

/** The keys between which the matches must lie, so that the rest of the index is never read. */
function keyRange(index: Sql, { since, until }: SearchQuery, sessions: string | null): { low: number; high: number } {
  const text = `
    SELECT min((SELECT min(key) FROM parts WHERE session = value)) AS low,
      max((SELECT max(key) FROM parts WHERE session = value)) AS high
    FROM json_each(?)`;
  const held = sessions === null ? undefined : index.get<{ low: number | null; high: number | null }>(text, [sessions]);
  return {
    low: Math.max(held?.low ?? 0, (since ?? 0) * KEYS_PER_MS),
    high: Math.min(
      held ? (held.high ?? -1) : Number.MAX_SAFE_INTEGER,
      ((until ?? Infinity) + MAX_DRIFT_MS) * KEYS_PER_MS,
    ),
  };
}

function withTags(expression: string, { kinds = [], tools = [] }: SearchQuery): string {
  const facets = [kinds.map((kind) => tagOf("kind", kind)), tools.map((tool) => tagOf("tool", tool))];
  return [expression, ...facets.filter((tags) => tags.length > 0).map((tags) => `(${tags.join(" OR ")})`)].join(
    " AND ",
  );
}

function matches(index: Sql, words: string, query: SearchQuery, sessions: string | null): Match[] {
  const { order = "relevance", since = 0, until = Number.MAX_SAFE_INTEGER } = query;
  const direction = order === "oldest" ? "ASC" : "DESC";
  const text = `
    SELECT seq, part, session FROM (
      SELECT parts.*, ${order === "relevance" ? "bm25(words, 1, 0)" : "0"} AS score
      FROM words CROSS JOIN parts ON key = words.rowid
      WHERE words MATCH @expression AND words.rowid BETWEEN CAST(@low AS INTEGER) AND CAST(@high AS INTEGER)
        AND time >= @since AND time < @until AND ${among("+session", "sessions")}
      ORDER BY words.rowid ${direction} LIMIT ${MAX_RANKED}
    ) ORDER BY score, time ${direction}, seq`;
  const expression = withTags(words, query);
  return index.all(text, { expression, since, until, sessions, ...keyRange(index, query, sessions) });
}

function hitsOf(log: Sql, found: readonly Match[], { query, limit = 20 }: SearchQuery): SearchHit[] {
  const hits = new Map<string, SearchHit>();
  const text = `
    SELECT s.*, e.id AS entryId, e.created_at AS timestamp, body FROM entries e JOIN sessions s ON key = session
    WHERE seq = @seq AND key = @session`;
  for (const match of found) {
    if (hits.size >= limit) break;
    const row = log.get<SessionRow & { entryId: string; timestamp: number; body: string }>(text, match);
    const part = row && partsOf(JSON.parse(row.body))[match.part];
    if (!part) continue;
    const { entryId, timestamp } = row;
    const name = `${entryId} ${timestamp} ${match.part}`;
    if (hits.has(name)) continue;
    const passage = passageOf(part.text, query);
    hits.set(name, { session: infoOf(row), entryId, timestamp, kind: part.kind, tool: part.tool, passage });
  }
  return [...hits.values()];
}

export async function search(store: Store, query: SearchQuery, signal?: AbortSignal): Promise<SearchHit[]> {
  if (query.query.length > MAX_QUERY)
    throw new UsageError(`A search can have up to ${MAX_QUERY} characters.`, { code: "bad_query" });
  const expression = matchExpression(query.query);
  if (expression === undefined) {
    const remedy = "Give at least one letter or digit. Punctuation is not indexed.";
    throw new UsageError(`"${query.query}" has no word to search for.`, { code: "bad_query", remedy });
  }
  return withIndex(
    store,
    () => !signal?.aborted,
    (index) => {
      signal?.throwIfAborted();
      const sessions = sessionKeys(store.sql, query);
      return hitsOf(store.sql, matches(index, expression, query, sessions), query);
    },
  );
}
