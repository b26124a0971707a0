import { Host, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import type { SessionLog, SessionTarget } from "tenon/plugin-api/sessions";
import { Workspace } from "tenon/plugin-api/workspace";
import { inBulk } from "./bulk-read.ts";
import type { Store } from "./directory.ts";
import type { Place } from "./elsewhere.ts";
import { Log, type Opening } from "./log.ts";
import { latestSession, namedSession, newSession } from "./store.ts";
import { checkId, projectOf, requestedTarget, type Target } from "./targets.ts";

function latest({ store, scope, blank }: Place): Opening {
  const session = latestSession(store.sql, blank.project);
  if (!session) scope.use(Host).warn("This project has no session to continue, so a new one was started.");
  return { session: session ?? blank };
}

async function openingOf(place: Place, target: Exclude<Target, { kind: "unsaved" }>): Promise<Opening> {
  const { store, blank } = place;
  if (target.kind === "new") return { session: blank };
  if (target.kind === "latest") return latest(place);
  if (target.kind === "named")
    return { session: namedSession(store.sql, blank.id, blank.project) ?? { ...blank, role: target.role ?? null } };
  const elsewhere = await import("./elsewhere.ts");
  if (target.kind === "existing") return elsewhere.existing(place, target.id, target.project);
  if (target.kind === "fork") return elsewhere.fork(place, target);
  return target.kind === "thread" ? elsewhere.thread(place, target) : elsewhere.chosen(place);
}

export async function openLog(given: SessionTarget, scope: Scope, open: () => Promise<Store>): Promise<SessionLog> {
  const [args, { root, cwd }] = [scope.use(Args), scope.use(Workspace)];
  const isRequested = given.kind === "requested";
  const target = isRequested ? requestedTarget(args) : given;
  const id =
    target.kind === "named" || target.kind === "unsaved"
      ? target.id
      : isRequested
        ? args.string("session-id")
        : undefined;
  const project = projectOf(args, (target.kind === "thread" && target.parentRoot) || root);
  const blank = newSession({ project, cwd, ...(id !== undefined && { id: checkId(id) }) });

  const isInMemory = target.kind === "memory" || (target.kind === "unsaved" && target.isBorrowed);
  const store = isInMemory || args.has("no-session") ? undefined : await open();
  if (target.kind === "unsaved") {
    const stored = store && namedSession(store.sql, blank.id, blank.project);
    const again = new Log(store, stored ? { session: stored } : { session: blank, copied: target.tree });
    if (!stored) again.moveTo(target.headId);
    return again;
  }
  const opening = store ? await openingOf({ store, scope, blank }, target) : { session: blank };
  const read = (): Log => new Log(store, { ...opening, fresh: isRequested && args.has("fresh") });
  // A program that embeds tenon keeps V8's flags to itself.
  const log = opening.session === blank || scope.use(Host).isEmbedded ? read() : inBulk(read);
  if (isRequested && args.has("name")) log.name = args.string("name");
  // A copy that the command line asks for waits for its first entry, so that a usage error leaves none behind.
  if (opening.copied && !isRequested) log.moveTo(log.entries.at(-1)?.id ?? null);
  return log;
}
