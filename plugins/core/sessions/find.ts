import { UsageError } from "tenon/plugin-api";
import type { Sql } from "./sql.ts";
import { sessionsStartingWith, type SessionRow } from "./store.ts";

/** The one session whose id is, or starts with, `prefix`: of `project` if it has any such, or else of another. */
export function findSession(sql: Sql, prefix: string, project: string): SessionRow {
  const everywhere = sessionsStartingWith(sql, prefix);
  const here = everywhere.filter((row) => row.project === project);
  const near = here.length > 0 ? here : everywhere;
  const exact = near.filter(({ id }) => id === prefix);
  const fitting = exact.length > 0 ? exact : near;
  const [first, second] = fitting;
  if (first && !second) return first;
  if (!first) {
    throw new UsageError(`There is no session "${prefix}".`, {
      code: "session_not_found",
      remedy: "See `tenon sessions list --all`. To create a session with this id, use --session-id.",
    });
  }
  const some = fitting.slice(0, 5);
  throw new UsageError(`${fitting.length} sessions have an id that starts with "${prefix}".`, {
    code: "ambiguous_session",
    remedy:
      exact.length > 0
        ? `They belong to ${some.map((row) => row.project).join(", ")}. Choose with --cwd or --workspace, or pick one with -r.`
        : `Give more of it: ${some.map(({ id }) => id).join(", ")}.`,
  });
}
