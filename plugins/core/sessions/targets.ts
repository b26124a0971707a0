import { UsageError } from "tenon/plugin-api";
import type { Args } from "tenon/plugin-api/cli";
import type { SessionTarget } from "tenon/plugin-api/sessions";
import type { SessionRow, SessionStore } from "./store.ts";

export function requestedTarget(args: Args): SessionTarget {
  const [existing, named] = [args.string("session"), args.string("session-id")];
  if (existing !== undefined) return { kind: "existing", id: existing };
  if (named !== undefined) return { kind: "named", id: named };
  return { kind: args.has("continue") ? "latest" : "new" };
}

export function checkId(id: string): string {
  if (/^[A-Za-z0-9]([\w.-]{0,198}[A-Za-z0-9])?$/.test(id)) return id;
  throw new UsageError(`"${id}" cannot be a session id.`, {
    code: "bad_session_id",
    remedy: "Use up to 200 letters, digits, dots, underscores and dashes, with a letter or digit at each end.",
  });
}

/** The one session of a project whose id is, or starts with, `prefix`. */
export function findExisting(store: SessionStore, prefix: string, project: string): SessionRow {
  const everywhere = prefix === "" ? [] : store.startingWith(prefix);
  const [first, ...others] = everywhere.filter((row) => row.project === project);
  if (first && (first.id === prefix || others.length === 0)) return first;
  if (first) {
    throw new UsageError(`${others.length + 1} sessions have an id that starts with "${prefix}".`, {
      code: "ambiguous_session",
      remedy: `Give more of it: ${[first, ...others]
        .slice(0, 5)
        .map(({ id }) => id)
        .join(", ")}.`,
    });
  }
  const [elsewhere] = everywhere;
  throw new UsageError(`This project has no session "${prefix}".`, {
    code: "session_not_found",
    remedy: elsewhere
      ? `Session ${elsewhere.id} belongs to another project. Add --cwd ${elsewhere.cwd} to continue it there.`
      : "Use -c for the most recent one, or --session-id to create one with this id.",
  });
}
