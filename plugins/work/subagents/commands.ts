import { UsageError, type Scope } from "tenon/plugin-api";
import type { SlashCommand } from "tenon/plugin-api/slash";
import { Executor } from "tenon/plugin-api/tools";
import type { View } from "tenon/plugin-api/views";
import type { Crew } from "./crew.ts";
import { retell } from "./retell.ts";

const usage = (command: string): UsageError =>
  new UsageError(`/${command} does not take that.`, {
    code: "bad_arguments",
    remedy: `/help ${command} shows what it takes.`,
  });

const starting = (words: readonly string[], typed: string): string[] => words.filter((word) => word.startsWith(typed));

/** Says how the tool stands afterwards, which flags and roles may decide. */
async function turn(scope: Scope, tool: string, change?: "on" | "off"): Promise<string> {
  const executor = scope.use(Executor);
  if (change) executor.load(scope, [tool], change);
  const state = (await executor.declarations(scope)).some(({ name }) => name === tool) ? "on" : "off";
  return change && change !== state
    ? `The ${tool} tool stays ${state}: --tools, the settings or the role decide that.`
    : `The ${tool} tool is ${state}.`;
}

export const delegateCommand: SlashCommand = {
  complete: (args) => starting(["on", "off", "status"], args),
  async run(args, { scope }) {
    if (args === "on" || args === "off") return { view: await turn(scope, "delegate", args) };
    if (args === "" || args === "status") return { view: await turn(scope, "delegate") };
    throw usage("delegate");
  },
};

async function overview(scope: Scope, crew: Crew): Promise<View> {
  const rows = crew.rows();
  return rows.length > 0
    ? { type: "table", head: ["Id", "Role", "Status", "Task"], rows }
    : `There are no subagents. ${await turn(scope, "subagent")}`;
}

export const agentCommand = (crewOf: (scope: Scope) => Crew): SlashCommand => ({
  complete(args, scope) {
    const each = crewOf(scope)
      .rows()
      .flatMap(([id]) => ["show", "send", "stop"].map((verb) => `${verb} ${id}`));
    return starting(["on", "off", "list", ...each, "stop all"], args);
  },
  async run(args, { scope }) {
    const [, verb = "", id = "", text = ""] = /^(\S*)\s*(\S*)\s*([^]*)$/.exec(args) ?? [];
    const crew = crewOf(scope);
    if (verb === "on" || verb === "off") return { view: await turn(scope, "subagent", verb) };
    if (id && (verb === "show" || verb === "switch"))
      return { view: retell(await crew.messages(id), 5000, 300) || "It has not started yet." };
    if (id && (verb === "stop" || verb === "destroy")) await crew.stop(id);
    else if (verb === "send" && text) crew.send(id, text);
    else if (verb !== "" && verb !== "list") throw usage("agent");
    return { view: await overview(scope, crew) };
  },
});
