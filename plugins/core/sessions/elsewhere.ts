// Openings that start from another session, another project or a file.
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { Host, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { SessionFiles, SessionLibrary } from "tenon/plugin-api/session-library";
import type { SessionTarget } from "tenon/plugin-api/sessions";
import { Ui } from "tenon/plugin-api/ui";
import type { Store } from "./directory.ts";
import { noSuchEntry, readPath, seqOf } from "./entries.ts";
import { findSession } from "./find.ts";
import { lease, type Opening } from "./log.ts";
import { namedSession, sessionsStartingWith, type NewSession, type SessionRow } from "./store.ts";

/** `blank` is the session that would start here if there were nothing to continue. */
export interface Place {
  readonly store: Store;
  readonly scope: Scope;
  readonly blank: NewSession;
}

const nothingChosen = (): TenonError => new TenonError("No session was chosen.", { code: "cancelled" });

async function locate({ store, scope, blank }: Place, typed: string, project = blank.project): Promise<SessionRow> {
  const isFile = /[/\\]/.test(typed) || (/\.jsonl$/i.test(typed) && !namedSession(store.sql, typed, project));
  if (!isFile) return findSession(store.sql, typed, project);
  const file = resolveTyped(typed, scope.use(Host).cwd);
  if (!existsSync(file)) throw new UsageError(`There is no session file ${file}.`, { code: "session_not_found" });
  const info = await (await scope.load(SessionFiles)).import(file, { root: blank.project, cwd: blank.cwd });
  return findSession(store.sql, info.id, info.project);
}

function copyOf({ store: { sql }, blank }: Place, source: SessionRow, entryId?: string | null): Opening {
  const head = entryId === undefined ? source.head : seqOf(sql, source.key, entryId);
  if (entryId && head === null) throw noSuchEntry(source.id, entryId);
  return { session: { ...blank, parent_id: source.id }, copied: readPath(sql, head) };
}

export async function fork(place: Place, target: SessionTarget & { kind: "fork" }): Promise<Opening> {
  const { id, project } = place.blank;
  if (namedSession(place.store.sql, id, project)) {
    throw new UsageError(`This project already has a session "${id}".`, {
      code: "session_exists",
      remedy: "Give the copy another --session-id.",
    });
  }
  return copyOf(place, await locate(place, target.id, target.project), target.entryId);
}

/** A thread belongs with its parent, though it may work in a worktree of its own. */
export function thread({ store, blank }: Place, target: SessionTarget & { kind: "thread" }): Opening {
  const { parentId, role, taskId: task = null, round = null } = target;
  const parents = sessionsStartingWith(store.sql, parentId).filter(({ id }) => id === parentId);
  const [latest] = parents.toSorted((a, b) => b.updated_at - a.updated_at);
  const { project } = parents.find((parent) => parent.project === blank.project) ?? latest ?? blank;
  const fresh = { ...blank, id: target.id ?? blank.id, project, parent_id: parentId, role, task, round };
  return { session: namedSession(store.sql, fresh.id, project) ?? fresh };
}

/** Takes in a session whose project has been renamed or removed, with its threads. */
function adopt({ store, scope, blank }: Place, row: SessionRow): Opening {
  const release = lease(store, row);
  try {
    const text = `
      UPDATE OR IGNORE sessions SET project = @to, cwd = iif(id = @id, @cwd, cwd)
      WHERE project = @from AND (id = @id OR (parent_id = @id AND role IS NOT NULL))`;
    store.sql.run(text, { id: row.id, from: row.project, to: blank.project, cwd: blank.cwd });
  } finally {
    release();
  }
  scope.use(Host).warn(`${row.project} is gone, so session ${row.id} now belongs to this project.`);
  return { session: findSession(store.sql, row.id, blank.project) };
}

async function continuation(place: Place, row: SessionRow): Promise<Opening> {
  const { store, scope, blank } = place;
  if (row.project === blank.project || (row.role !== null && row.parent_id !== null)) return { session: row };
  const isOrphan = isAbsolute(row.project) && !existsSync(row.project);
  if (isOrphan && !namedSession(store.sql, row.id, blank.project)) return adopt(place, row);

  const title = `Session ${row.id} belongs to ${row.project}.`;
  if (!scope.has(Ui)) {
    const flag = isAbsolute(row.project) ? `--cwd ${row.cwd}` : `--${row.project.replace(":", " ")}`;
    const remedy = `Use --fork ${row.id} to continue a copy here, or add ${flag} to continue it there.`;
    throw new UsageError(title, { code: "session_not_found", remedy });
  }
  const options = ["Continue a copy here", "Cancel"];
  if ((await scope.use(Ui).select({ title, options })) !== options[0]) throw nothingChosen();
  return copyOf(place, row);
}

export const existing = async (place: Place, typed: string, project?: string): Promise<Opening> =>
  continuation(place, await locate(place, typed, project));

export async function chosen(place: Place): Promise<Opening> {
  if (!place.scope.has(Ui)) {
    throw new UsageError("-r needs a terminal to show its list.", {
      code: "bad_flag",
      remedy: "Find the id with `tenon sessions list`, and give it to --session.",
    });
  }
  const info = await place.scope.use(SessionLibrary).choose(place.scope);
  if (!info) throw nothingChosen();
  return existing(place, info.id, info.project);
}
