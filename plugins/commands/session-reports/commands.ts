import { Host, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { projectRoot, resolveTyped, workingDirectory } from "tenon/plugin-api/kit/paths";
import { printReport } from "tenon/plugin-api/kit/report";
import { parseBound } from "tenon/plugin-api/kit/time-range";
import { SessionLibrary, type SearchQuery, type SessionInfo } from "tenon/plugin-api/session-library";
import { hitsText, listText, sessionText } from "./texts.ts";

const projectIn = (scope: Scope): string =>
  scope.use(SessionLibrary).projectOf(projectRoot(workingDirectory(scope.use(Host).cwd)));

function limitOf(args: Args, fallback: number, most = 1_000_000): number {
  const limit = Number(args.string("limit") ?? fallback);
  if (Number.isInteger(limit) && limit >= 1 && limit <= most) return limit;
  throw new UsageError(`--limit takes a whole number from 1 to ${most}.`, { code: "bad_flag" });
}

export async function list(scope: Scope): Promise<void> {
  const args = scope.use(Args);
  const [all, limit] = [args.has("all"), limitOf(args, 50)];
  const found = await scope.use(SessionLibrary).list({
    project: all ? undefined : projectIn(scope),
    since: parseBound(args.string("since"), "since"),
    threads: args.has("threads"),
    limit: limit + 1,
  });
  const sessions = found.slice(0, limit);
  printReport(scope, sessions, listText(sessions, all));
  if (found.length > limit && !args.has("limit")) scope.use(Host).warn("There are older sessions: raise --limit.");
}

export async function show(scope: Scope): Promise<void> {
  const [args, library, project] = [scope.use(Args), scope.use(SessionLibrary), projectIn(scope)];
  const [id] = args.positionals;
  const [info] = id === undefined ? await library.list({ project, limit: 1 }) : [await library.find(id, project)];
  if (!info) {
    const remedy = "`tenon sessions list --all` shows those of other projects.";
    throw new TenonError("This project has no session.", { code: "session_not_found", remedy });
  }
  const session = await library.read(info);
  printReport(scope, session, sessionText(session, args.has("full")));
}

export async function search(scope: Scope): Promise<void> {
  const args = scope.use(Args);
  const under = args.string("under");
  const query: SearchQuery = {
    query: [...args.positionals, ...args.literals].join(" "),
    order: args.string("order") as SearchQuery["order"],
    limit: limitOf(args, 20, 100),
    project: args.has("all") || under !== undefined ? undefined : projectIn(scope),
    cwd: under === undefined ? undefined : resolveTyped(under, workingDirectory(scope.use(Host).cwd)),
    kinds: args.strings("kind"),
    tools: args.strings("tool"),
    roles: args.strings("thread-role"),
    taskIds: args.strings("task"),
    threadIds: args.strings("thread"),
    rounds: args.strings("round"),
    since: parseBound(args.string("since"), "since"),
    until: parseBound(args.string("until"), "until"),
  };
  const hits = await scope.use(SessionLibrary).search(query, scope.use(Terminal).signal);
  printReport(scope, hits, hitsText(hits, query.project === undefined));
}

/** There is no way back, so nothing is guessed: neither the rest of an id, nor the project. */
async function exactly(scope: Scope, id: string): Promise<SessionInfo> {
  const project = projectIn(scope);
  const info = await scope.use(SessionLibrary).find(id, project);
  const code = "session_not_found";
  if (info.id !== id)
    throw new UsageError(`Deleting takes a whole id, and "${id}" is only the start of ${info.id}.`, { code });
  if (info.project === project || scope.use(Args).has("any-project")) return info;
  throw new UsageError(`Session ${id} belongs to ${info.project}.`, {
    code,
    remedy: "Add --any-project to delete it.",
  });
}

export async function remove(scope: Scope): Promise<void> {
  const ids = [...new Set(scope.use(Args).positionals)];
  const sessions = await Promise.all(ids.map((id) => exactly(scope, id)));
  const deleted: string[] = [];
  try {
    for (const session of sessions) {
      await scope.use(SessionLibrary).delete(session);
      deleted.push(session.id);
    }
  } finally {
    printReport(scope, { deleted }, deleted.map((id) => `Deleted ${id}.\n`).join(""));
  }
}
