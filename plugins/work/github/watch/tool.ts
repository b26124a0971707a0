import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Thread } from "tenon/plugin-api/threads";
import { defineTool, type Tool, type ToolContext } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import { addressOf, type Repositories } from "../repositories.ts";
import { Watch, type Pace } from "./watch.ts";

const PrWatch = defineSetting<Pace>("prWatch");

interface Request {
  readonly action: "watch" | "stop" | "list";
  readonly number?: number;
  readonly repository?: string;
  readonly intervalSeconds?: number;
}

const MAX_UNATTENDED_MS = 3 * 3_600_000;

interface Watching {
  /** `owner/name#number`. */
  readonly label: string;
  readonly watch: Watch;
  readonly stop: AbortController;
}

/** A session's watches, by label. */
type Watches = Map<string, Watching>;

async function relay(session: Session, { label, watch, stop }: Watching, pace: Pace): Promise<void> {
  for await (const { text, isNews } of watch.follow(pace)) {
    if (stop.signal.aborted || session.closing.aborted) return;
    session.tell({ customType: "pr_watch", content: `${label}: ${text}` }, { wake: isNews });
  }
}

/** A session that ends with its answer waits for CI, and no longer. */
async function untilCiEnds({ label, watch, stop }: Watching, pace: Pace): Promise<string> {
  const [news, deadline] = [[] as string[], setTimeout(() => stop.abort(), MAX_UNATTENDED_MS)];
  try {
    for await (const { text, isNews } of watch.follow({ ...pace, statusIntervalSeconds: 0 })) {
      if (isNews) news.push(text);
      if (!watch.awaitsCi) break;
    }
  } catch {
    news.push("The watch was stopped before CI ended.");
  }
  clearTimeout(deadline);
  return `${label}: ${news.join("\n") || watch.status}`;
}

/** Goes on in the background, if there is anything to wait for. Returns what the model can expect. */
function keepWatching(scope: Scope, watches: Watches, watching: Watching, intervalSeconds?: number): string {
  const [session, { label, watch }] = [scope.use(Session), watching];
  const isAttended = scope.has(Ui) && !scope.has(Thread);
  if (!(isAttended ? watch.isOpen : watch.awaitsCi)) return "There is nothing to wait for.";
  const pace = { ...scope.use(Settings).get(PrWatch), ...(intervalSeconds && { intervalSeconds }) };
  const forget = (): boolean => watches.get(label) === watching && watches.delete(label);
  watches.set(label, watching);
  if (isAttended) void relay(session, watching, pace).then(forget, forget);
  else session.watch({ label, done: untilCiEnds(watching, pace).finally(forget) });
  return `You will be told ${isAttended ? "of changes" : "when CI ends"}, so do not poll.`;
}

async function change(
  request: Request,
  context: ToolContext,
  repositories: Repositories,
  watches: Watches,
): Promise<string> {
  const [{ action, number, repository }, { scope }] = [request, context];
  if (number === undefined) throw new Error(`Give the number of the pull request to ${action}.`);
  if (repository !== undefined && addressOf(`host:${repository}`)?.name !== repository)
    throw new Error("Give the repository as owner/name.");
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, scope.use(Session).closing]);
  // An interrupt ends the first look, but not a watch that has begun.
  const onInterrupt = addAbortListener(context.signal, () => stop.abort());
  try {
    const api = await repositories.open({ root: scope.use(Workspace).root, signal }, repository);
    const label = `${api.name}#${number}`;
    const watch = new Watch(api, number, { now: Date.now, sleep: (ms) => sleep(ms, undefined, { signal }) });
    const news = action === "watch" ? await watch.look() : [];
    watches.get(label)?.stop.abort();
    const wasWatched = watches.delete(label);
    if (action === "stop") return wasWatched ? `Stopped watching ${label}.` : `${label} was not being watched.`;
    const outlook = keepWatching(scope, watches, { label, watch, stop }, request.intervalSeconds);
    return [`${label}: ${watch.status}`, ...news, outlook].join("\n");
  } finally {
    onInterrupt[Symbol.dispose]();
  }
}

export function watchTool(repositories: Repositories): Tool<Request> {
  const bySession = new WeakMap<Session, Watches>();
  return defineTool({
    description: "Be told of a GitHub pull request's CI, reviews and merge.",
    input: {
      type: "object",
      properties: {
        action: { type: "string", enum: ["watch", "stop", "list"] },
        number: { type: "integer", minimum: 1 },
        repository: { type: "string" },
        intervalSeconds: { type: "number", minimum: 5, maximum: 86400 },
      },
      required: ["action"],
    },
    // The user's sign-in reaches private repositories that have nothing to do with this project.
    effects: ({ repository }, scope) =>
      repository === undefined ? [] : [{ kind: "net", host: scope.use(Host).env["GH_HOST"] || "github.com" }],
    async run(request, context) {
      const session = context.scope.use(Session);
      const watches: Watches = bySession.get(session) ?? new Map();
      bySession.set(session, watches);
      if (request.action !== "list") return { text: await change(request, context, repositories, watches) };
      return {
        text:
          [...watches].map(([label, { watch }]) => `${label}: ${watch.status}`).join("\n") ||
          "Nothing is being watched.",
      };
    },
  });
}
