import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { projectRoot, workingDirectory } from "tenon/plugin-api/kit/paths";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { Storage } from "tenon/plugin-api/storage";
import type { Store } from "../directory.ts";
import { findSession } from "../find.ts";
import { explainDamage, sessionDirectory } from "../stores.ts";
import { projectOf } from "../targets.ts";
import { interruptedCalls, settle, unfinishedSessions, type OpenCall } from "./calls.ts";
import { rebuildIfDamaged, type Rebuilding } from "./rebuild.ts";

const SETTLE = "tenon sessions repair <session> --call <id> --outcome <done|not-done|partly|unknown> [--note <text>]";

function describeRebuilding(rebuilt: Rebuilding | undefined): string {
  if (!rebuilt) return "The session database is sound.\n";
  const { original, sessions, entries, incomplete } = rebuilt;
  const gaps = incomplete.length > 0 ? `These lost something: ${incomplete.join(", ")}\n` : "";
  return `The damaged database is kept as ${original}\nSessions saved: ${sessions}. Entries saved: ${entries}.\n${gaps}`;
}

function describeCalls(calls: readonly OpenCall[]): string {
  if (calls.length === 0) return "";
  const rows = calls.map(({ session, call, tool, input }) => [session, call, tool, input]);
  return `\nThese calls were interrupted:\n${columns(rows, "  ")}To record what one did: ${SETTLE}\n`;
}

function settleCommand(scope: Scope, store: Store, project: string): void {
  const args = scope.use(Args);
  const [[id], call, outcome] = [args.positionals, args.string("call"), args.string("outcome")];
  if (id === undefined || call === undefined || outcome === undefined)
    throw new UsageError("Settling a call takes a session, --call and --outcome.", {
      code: "bad_flag",
      remedy: SETTLE,
    });
  const session = findSession(store.sql, id, project);
  settle(store, session, { call, outcome, note: args.string("note") ?? "" });
  printReport(scope, { session: session.id, call, outcome }, "Recorded. The model is told when the session goes on.\n");
}

export async function repairCommand(scope: Scope, open: () => Promise<Store>): Promise<void> {
  const args = scope.use(Args);
  const cwd = workingDirectory(scope.use(Host).cwd);
  const project = projectOf(args, projectRoot(cwd));
  if (["call", "outcome", "note"].some((flag) => args.has(flag))) {
    return open()
      .then((store) => settleCommand(scope, store, project))
      .catch(explainDamage);
  }
  const rebuilt = await rebuildIfDamaged(scope.use(Storage), sessionDirectory(scope), { project, cwd });
  const [store, [id]] = [await open(), args.positionals];
  const sessions =
    id === undefined || rebuilt ? unfinishedSessions(store, project) : [findSession(store.sql, id, project)];
  const calls = interruptedCalls(store, sessions);
  printReport(scope, { rebuilt: rebuilt ?? null, calls }, describeRebuilding(rebuilt) + describeCalls(calls));
}
