// What the command line asks for.
import { UsageError } from "tenon/plugin-api";
import type { Args } from "tenon/plugin-api/cli";
import type { SessionTarget } from "tenon/plugin-api/sessions";

export type Target = SessionTarget | { readonly kind: "chosen" };

export const isId = (id: string): boolean => /^[A-Za-z0-9]([\w.-]{0,198}[A-Za-z0-9])?$/.test(id);

export function checkId(id: string, what = "a session id"): string {
  if (isId(id)) return id;
  throw new UsageError(`"${id}" cannot be ${what}.`, {
    code: "bad_session_id",
    remedy: "Use up to 200 letters, digits, dots, underscores and dashes, with a letter or digit at each end.",
  });
}

export function requestedTarget(args: Args): Target {
  const [existing, named, fork] = ["session", "session-id", "fork"].map((flag) => args.string(flag));
  if (args.has("fresh") && named === undefined)
    throw new UsageError("--fresh needs --session-id.", { code: "bad_flag", remedy: "Without it, each run is new." });
  if (fork !== undefined) return { kind: "fork", id: fork };
  if (existing !== undefined) return { kind: "existing", id: existing };
  if (named !== undefined) return { kind: "named", id: named };
  return { kind: args.has("resume") ? "chosen" : args.has("continue") ? "latest" : "new" };
}

export function projectOf(args: Args, root: string): string {
  const name = args.string("workspace");
  return name === undefined ? root : `workspace:${checkId(name, "a workspace's name")}`;
}
