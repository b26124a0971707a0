// What stands behind `agents.run`.
import pLimit from "p-limit";
import type { Scope } from "tenon/plugin-api";
import { followCalls, openHelper, permittedRole } from "tenon/plugin-api/kit/helper-threads";
import { oneLine } from "tenon/plugin-api/kit/text";
import { Thread, Threads } from "tenon/plugin-api/threads";
import { checked, type Methods, type Script } from "./method.ts";

const MAX_RUNNING = 5;
const MAX_AGENTS = 200;

const TASK = {
  type: "object",
  properties: {
    task: { type: "string", minLength: 1 },
    name: { type: "string" },
    role: { type: "string" },
    model: { type: "string" },
    tools: { type: "array", items: { type: "string" } },
  },
  required: ["task", "name"],
  additionalProperties: false,
} as const;

/** A thread starts no helpers of its own. */
export const hasAgents = (scope: Scope): boolean => scope.has(Threads) && !scope.has(Thread);

export function agentMethods({ scope, signal, showProgress }: Script): Methods {
  const inTurn = pLimit(MAX_RUNNING);
  let count = 0;

  async function run(given: unknown): Promise<string> {
    signal.throwIfAborted();
    if (!hasAgents(scope)) throw new Error("This script cannot start agents: it runs in a thread, or threads are off.");
    if (++count > MAX_AGENTS) throw new Error(`A script may start ${MAX_AGENTS} agents.`);
    const { task, name, role, model, tools } = await checked(scope, TASK, given, "agent");
    const [threads, label] = [await scope.load(Threads), oneLine(name, 60)];
    const thread = await openHelper(
      scope,
      { role: await permittedRole(scope, role), label: `Agent ${label}`, model },
      tools,
    );
    showProgress(`${label}: started`);
    followCalls(thread, (line) => showProgress(`${label}: ${line}`));
    return threads.ask(thread, task, signal).finally(() => {
      showProgress(`${label}: ended`);
      return thread.close();
    });
  }

  return { agent: (given) => inTurn(run, given) };
}
