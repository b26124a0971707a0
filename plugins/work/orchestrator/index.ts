// Every session loads this file, to learn whether its project has tasks. The rest loads only if it does.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, explain, Host } from "tenon/plugin-api";
import { SessionOpened, type Session } from "tenon/plugin-api/agent";
import { ChatOpened } from "tenon/plugin-api/chat";
import { Commands } from "tenon/plugin-api/cli";
import { argumentOf, outputCard } from "tenon/plugin-api/kit/cards";
import { oneLine } from "tenon/plugin-api/kit/text";
import { SlashCommands } from "tenon/plugin-api/slash";
import { Tasks } from "tenon/plugin-api/tasks";
import { Thread } from "tenon/plugin-api/threads";
import { Executor, ToolLimits, Tools, type Tool } from "tenon/plugin-api/tools";
import { NoticeRenderers, ToolRenderers } from "tenon/plugin-api/views";
import { Workspace } from "tenon/plugin-api/workspace";
import { DECLARATIONS, TOOL_NAMES } from "./declarations.ts";

const loadRest = (): Promise<typeof import("./rest.bundle.ts")> => import("./rest.bundle.ts");

/** A task's threads get their own versions of these two. */
const isForThreads = (name: string): boolean =>
  !Object.hasOwn(DECLARATIONS, name) || name === "send_note" || name === "search_reports";

async function onOpened({ scope, log }: Session): Promise<void> {
  if (scope.has(Thread)) return void scope.contribute(ToolLimits, "orchestrator", isForThreads);
  const concern = await scope.use(Tasks).concern(scope.use(Workspace).root, log.id);
  if (concern.session) await (await loadRest()).graphOf(scope);
  else if (concern.project) scope.use(Executor).load(scope, TOOL_NAMES);
}

async function onChatOpened(session: Session): Promise<void> {
  const { scope, log } = session;
  const { project } = await scope.use(Tasks).concern(scope.use(Workspace).root, log.id);
  if (project) await (await loadRest()).mentionPaused(session);
  if (existsSync(join(scope.use(Host).home, "handoffs"))) await (await loadRest()).offerHandoff(session);
}

export default definePlugin((ctx) => {
  const host = ctx.use(Host);
  ctx.on(SessionOpened, (session) => onOpened(session).catch((error: unknown) => host.warn(explain(error), error)));
  ctx.on(ChatOpened, (session) => {
    onChatOpened(session).catch((error: unknown) => session.closing.aborted || host.warn(explain(error), error));
  });

  for (const name of TOOL_NAMES) {
    const run: Tool["run"] = async (input, context) => (await loadRest()).runTool(name, input, context);
    const exposure = name === "create_task" ? "direct" : "deferred";
    ctx.contribute(Tools, name, { effects: () => [], ...DECLARATIONS[name], exposure, run });
  }
  ctx.contribute(ToolRenderers, "create_task", (call, result) => outputCard(argumentOf(call, "title"), result));
  ctx.contribute(ToolRenderers, "replan", (call, result) => outputCard(argumentOf(call, "reason"), result));
  ctx.contribute(NoticeRenderers, "task_report", ({ content, details }) => {
    const status = details?.["status"];
    if (status === "failed") return { type: "text", tone: "error", text: content };
    if (status === "needs-decision" || status === "stopped") return { type: "text", tone: "warning", text: content };
    return {
      type: "text",
      tone: status === "completed" ? "success" : "muted",
      text: oneLine(content.replace("\n", ": "), 160),
    };
  });

  ctx.contribute(SlashCommands, "tasks", { run: async (_, context) => (await loadRest()).showTasks(context) });
  ctx.contribute(SlashCommands, "handoff", {
    run(stress, { scope }) {
      scope.use(Executor).load(scope, ["handoff"]);
      return { prompt: `Call handoff with all that a fresh session needs to carry this work on. ${stress}`.trim() };
    },
  });
  for (const name of ["list", "show", "land", "prune"] as const)
    ctx.contribute(Commands, `tasks ${name}`, { run: async (scope) => (await loadRest()).COMMANDS[name](scope) });
});
