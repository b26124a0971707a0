import type { Scope } from "tenon/plugin-api";
import { Threads } from "tenon/plugin-api/threads";
import { defineTool, type Effect, type Tool } from "tenon/plugin-api/tools";
import type { Crew } from "./crew.ts";
import { followCalls, openHelper, permittedRole } from "tenon/plugin-api/kit/helper-threads";

const ROLE = {
  type: "string",
  description: "general (the default), explore (read-only), or one that the user names.",
} as const;

/** A thread's own calls are judged one by one. This only makes it start after the reply's earlier writes. */
const effects = (): Effect[] => [{ kind: "read", path: "." }];

export const delegate = defineTool({
  description:
    "Hand a task to a fresh agent and wait for its answer. It sees nothing of this conversation, so say all that it needs.",
  defaultActive: false,
  input: { type: "object", properties: { task: { type: "string", minLength: 1 }, role: ROLE }, required: ["task"] },
  effects,
  async run(input, { scope, signal, update }) {
    const role = await permittedRole(scope, input.role);
    const thread = await openHelper(scope, { role, label: `Delegate (${role})` });
    followCalls(thread, update);
    const text = await scope
      .use(Threads)
      .ask(thread, input.task, signal)
      .finally(() => thread.close());
    return { text, details: { threadId: thread.log.id } };
  },
});

export const subagentTool = (crewOf: (scope: Scope) => Crew): Tool => {
  const tool = defineTool({
    description:
      "Run fresh agents in parallel, in this directory; give them separate files. spawn starts one on a task, and it sees nothing else of this conversation. send gives one a further task or a correction. wait blocks until one ends. Each answer comes to you as a message, so do not poll.",
    defaultActive: false,
    input: {
      type: "object",
      properties: {
        action: { type: "string", enum: ["spawn", "status", "send", "wait", "stop"] },
        task: { type: "string", description: "For spawn and send." },
        role: ROLE,
        id: { type: "string", description: "For send and stop; optional for wait." },
        timeout: { type: "number", minimum: 0, maximum: 3600, description: "Seconds to wait; 600 by default." },
      },
      required: ["action"],
    },
    effects,
    async run({ action, task, role, id, timeout }, { scope, signal }) {
      const crew = crewOf(scope);
      const needed = (value: string | undefined, key: string): string => {
        if (value?.trim()) return value;
        throw new Error(`${action} needs ${key}.`);
      };
      if (action === "spawn") return { text: `Started ${await crew.spawn(needed(task, "task"), role)}.` };
      if (action === "send") crew.send(needed(id, "id"), needed(task, "task"));
      if (action === "stop") await crew.stop(needed(id, "id"));
      if (action === "wait") await crew.wait(id || undefined, (timeout || 600) * 1000, signal);
      return {
        text:
          crew
            .rows()
            .map((row) => row.join(" | "))
            .join("\n") || "There are no subagents.",
      };
    },
  });
  return tool;
};
