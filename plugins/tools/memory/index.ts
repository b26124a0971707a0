import { definePlugin, Host } from "tenon/plugin-api";
import { UserInput } from "tenon/plugin-api/agent";
import { Args, Commands } from "tenon/plugin-api/cli";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { printReport } from "tenon/plugin-api/kit/report";
import { SlashCommands } from "tenon/plugin-api/slash";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import { recallFor } from "./recall.ts";

const COMMANDS = ["list", "search", "add", "forget", "index", "unindex"] as const;
const TOOL_ACTIONS = { remember: "add", recall: "search", forget: "forget" } as const;

const tool = defineTool({
  description:
    "Long-term memory. Remember only lasting facts and preferences that the repository does not hold. " +
    "Recall also searches the user's documents.",
  input: {
    type: "object",
    properties: {
      action: { enum: ["remember", "recall", "forget"] },
      text: { type: "string", description: "One fact, a query, or the id to forget." },
      scope: { enum: ["project", "user"], description: "user holds in every project." },
    },
    required: ["action", "text"],
  },
  // What reaches every project needs the user's consent: a file in this one could have asked for it.
  effects: ({ action, scope }) => (action !== "recall" && scope === "user" ? [{ kind: "unknown" }] : []),
  async run({ action, text, scope: reach = "project" }, { scope }) {
    const { ACTIONS } = await import("./actions.ts");
    const outcome = await ACTIONS[TOOL_ACTIONS[action]]({
      scope,
      root: scope.use(Workspace).root,
      reach,
      words: [text],
    });
    return { text: outcome.text };
  },
});

export default definePlugin((ctx) => {
  ctx.on(UserInput, recallFor);
  ctx.contribute(Tools, "memory", tool);

  for (const name of COMMANDS) {
    ctx.contribute(Commands, `memory ${name}`, {
      async run(scope) {
        const [{ ACTIONS }, args] = [await import("./actions.ts"), scope.use(Args)];
        const request = {
          scope,
          root: projectRoot(scope.use(Host).cwd),
          words: [...args.positionals, ...args.literals],
        };
        const { data, text } = await ACTIONS[name]({ ...request, reach: args.has("user") ? "user" : undefined });
        printReport(scope, data, `${text}\n`);
      },
    });
  }

  ctx.contribute(SlashCommands, "memory", {
    complete: (typed) => COMMANDS.filter((name) => name.startsWith(typed)),
    async run(line, { scope }) {
      const { ACTIONS } = await import("./actions.ts");
      const words = line.split(/\s+/).filter(Boolean);
      const named = COMMANDS.find((name) => name === words[0]);
      const request = { scope, root: scope.use(Workspace).root, words: named ? words.slice(1) : words };
      return { view: (await ACTIONS[named ?? (line ? "search" : "list")](request)).text };
    },
  });
});
