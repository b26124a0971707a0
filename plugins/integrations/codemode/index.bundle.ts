import pLimit, { type LimitFunction } from "p-limit";
import { definePlugin, type Scope } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { outputCard } from "tenon/plugin-api/kit/cards";
import { oneLine } from "tenon/plugin-api/kit/text";
import { SlashCommands } from "tenon/plugin-api/slash";
import { defineTool, ToolPresenters, Tools } from "tenon/plugin-api/tools";
import { NoticeRenderers, ToolRenderers } from "tenon/plugin-api/views";
import { DESCRIPTION, present } from "./presentation.ts";
import { resultOf } from "./result.ts";
import { runScript } from "./run.ts";
import { Pool } from "./sandbox/pool.ts";
import { parseSource, titleOf } from "./source.ts";
import { workflowsCommand } from "./workflows.ts";
import { checkEngine } from "./sandbox/worker.ts";

/** For each session, not for the process: a script may wait for a thread that runs scripts of its own. */
const MAX_RUNNING = 2;

export default definePlugin((ctx) => {
  const pool = new Pool(ctx);
  const queues = new WeakMap<Scope, LimitFunction>();

  const tool = defineTool({
    description: DESCRIPTION,
    defaultActive: false,
    exposure: "model-only",
    input: { type: "object", properties: { code: { type: "string", minLength: 1 } }, required: ["code"] },
    // A script's calls are judged one by one. This only makes it start after the reply's earlier writes.
    effects: () => [{ kind: "read", path: "." }],
    run({ code }, context) {
      const source = parseSource(code);
      const inTurn = queues.get(context.scope) ?? pLimit(MAX_RUNNING);
      queues.set(context.scope, inTurn);
      return inTurn(async () => {
        const startedAt = performance.now();
        const outcome = await runScript(ctx, pool, source, context);
        return resultOf(outcome, performance.now() - startedAt, source.maxOutputTokens, context);
      });
    },
  });

  ctx.contribute(Tools, "codemode", tool);
  ctx.contribute(ToolPresenters, "codemode", present);
  ctx.contribute(ToolRenderers, "codemode", ({ arguments: { code } }, result) =>
    outputCard(typeof code === "string" ? oneLine(titleOf(code) ?? code, 400) : "", result),
  );
  ctx.contribute(SlashCommands, "workflows", workflowsCommand());
  // The call's card has shown it.
  ctx.contribute(NoticeRenderers, "workflow", () => undefined);
  ctx.contribute(DoctorChecks, "scripts", ({ scope }) => checkEngine(scope));
});
