import { defineSetting, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { SERVER_FLAGS, type Carried } from "tenon/plugin-api/kit/carried-flags";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { Permissions } from "tenon/plugin-api/permissions";
import { defineTool, type Tool } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import { add, change, listText, runNow } from "./cron.ts";
import type { Store } from "./store.ts";
import { localZone } from "./timing.ts";

const Rules = defineSetting<{ readonly deny?: readonly string[]; readonly ask?: readonly string[] } | undefined>(
  "permissions",
);

/** A session hands on its model and its limits, and nothing that it was allowed. */
async function carriedFrom(scope: Scope): Promise<Carried> {
  const [settings, args] = [scope.use(Settings), scope.use(Args)];
  const { deny = [], ask = [] } = settings.get(Rules) ?? {};
  const mode = scope.has(Permissions) ? (await scope.load(Permissions)).mode(scope) : undefined;
  const { tools, budget, requireSandbox } = settings.fromFlags();
  const { model } = scope.use(Session);
  const server = SERVER_FLAGS.flatMap((name) => args.strings(name).map((value) => [name, value]));
  return {
    cwd: scope.use(Workspace).cwd,
    settings: { tools, budget, requireSandbox, ...(mode && { permissions: { mode, deny, ask } }) },
    flags: { ...Object.fromEntries(server), model: server.length > 0 ? model.id : fullName(model) },
  };
}

export const cronTool = (opened: () => Promise<Store>): Tool =>
  defineTool({
    description:
      "Manage schedules. Each starts a new agent in this project, which knows only its prompt and can ask nobody.",
    defaultActive: false,
    input: {
      type: "object",
      properties: {
        action: { enum: ["list", "create", "enable", "disable", "remove", "run"] },
        id: { type: "string" },
        schedule: { type: "string", description: 'Cron syntax, @daily, "@every 15m", or a local ISO time' },
        prompt: { type: "string" },
        once: { type: "boolean" },
      },
      required: ["action"],
    },
    effects: ({ action }) => (action === "list" ? [] : [{ kind: "unknown" }]),
    async run({ action, id = "", schedule, prompt, once = false }, { scope }) {
      const store = await opened();
      if (action === "run") return { text: `Started the agent ${(await runNow(id, scope, store)).id}.` };
      if (action === "create") {
        if (!schedule || !prompt)
          throw new UsageError("create needs a schedule and a prompt.", { code: "bad_arguments" });
        const carried = await carriedFrom(scope);
        return {
          text: listText([await add(scope, store, { schedule, prompt, once, timezone: localZone(), carried })]),
        };
      }
      if (action !== "list") await change(action, id, scope, store);
      return { text: listText(store.schedules.where("1")) };
    },
  });
