import { setMaxListeners } from "node:events";
import { explain, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { addUsage } from "tenon/plugin-api/kit/usage";
import type { Usage } from "tenon/plugin-api/messages";
import type { ToolContext } from "tenon/plugin-api/tools";
import { agentMethods } from "./api/agents.ts";
import type { Methods, Script } from "./api/method.ts";
import { modelMethods } from "./api/models.ts";
import { toolMethods, toolsFor } from "./api/tools.ts";
import type { Pool } from "./sandbox/pool.ts";
import type { Call, Output, Reply } from "./sandbox/protocol.ts";
import { Options } from "./settings.ts";
import type { Source } from "./source.ts";
import { saveChanges, storeOf } from "./store.ts";

const PROGRESS_LINES = 6;
const PROGRESS_EVERY_MS = 100;
/** Less than the executor's own patience, so that the output so far is never lost. */
const CANCEL_WITHIN_MS = 4000;

export interface Outcome {
  readonly outputs: Output[];
  error?: string | undefined;
  /** The calls that were still running at the end. */
  cancelled: number;
  usage?: Usage;
}

function progressTo(update: (text: string) => void): (line: string) => void {
  let lines: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  const show = (): void => {
    timer = undefined;
    update(lines.join("\n"));
  };
  return (line) => {
    lines = [...lines, line].slice(-PROGRESS_LINES);
    timer ??= setTimeout(show, PROGRESS_EVERY_MS).unref();
  };
}

/** A script can garble what it sends, so none of it is taken on trust. */
const asText = (value: unknown): string => (typeof value === "string" ? value : "");

/** Never rejects. */
async function answer(methods: Methods, call: Call): Promise<Reply> {
  try {
    const method = Object.hasOwn(methods, call.method) ? methods[call.method] : undefined;
    return { type: "reply", id: call.id, value: await method?.(...call.args) };
  } catch (error) {
    return { type: "reply", id: call.id, error: explain(error) };
  }
}

/** Runs a script to its end, and then cancels what it left running. Never rejects. */
export async function runScript(
  root: Scope,
  pool: Pool,
  { code, timeoutMs }: Source,
  context: ToolContext,
): Promise<Outcome> {
  const { scope, callId } = context;
  const outcome: Outcome = { outputs: [], cancelled: 0 };
  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  const interrupt = (): void => ending.abort("It was interrupted.");
  if (context.signal.aborted) interrupt();
  context.signal.addEventListener("abort", interrupt);
  const deadline = timeoutMs && setTimeout(() => ending.abort(`It timed out after ${timeoutMs} ms.`), timeoutMs);

  const script: Script = {
    scope,
    signal,
    callId,
    showProgress: progressTo(context.update),
    addUsage: (usage) => (outcome.usage = outcome.usage ? addUsage(outcome.usage, usage) : usage),
  };
  const methods = { ...toolMethods(script), ...modelMethods(root, script), ...agentMethods(script) };
  const running = new Set<Promise<void>>();
  try {
    const session = scope.use(Session);
    const tools = await unlessAbandoned(toolsFor(code, scope), signal, 0);
    const worker = await pool.take();
    const onMessage = (message: Output | Call): void => {
      if (message.type !== "call") return void outcome.outputs.push({ type: message.type, text: asText(message.text) });
      const call = answer(methods, message).then((reply) => {
        running.delete(call);
        if (!signal.aborted) worker.send(reply);
      });
      running.add(call);
    };
    const { computeMs } = scope.use(Settings).get(Options);
    const end = await worker.run({ type: "start", code, computeMs, tools, store: storeOf(session) }, onMessage, signal);
    outcome.error = end.error;
    if (end.error === undefined) saveChanges(session, end.changes);
  } catch (error) {
    outcome.error = explain(error);
  }
  if (signal.aborted) outcome.error = String(signal.reason);

  clearTimeout(deadline);
  context.signal.removeEventListener("abort", interrupt);
  ending.abort();
  outcome.cancelled = running.size;
  await unlessAbandoned(Promise.all(running), signal, CANCEL_WITHIN_MS).catch(() => {});
  return outcome;
}
