import { definePlugin, defineService, Settings, type Scope } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { RunStarting, SessionOpened } from "tenon/plugin-api/agent";
import { Commands } from "tenon/plugin-api/cli";
import { McpServers } from "tenon/plugin-api/mcp";
import { PromptSections } from "tenon/plugin-api/prompt";
import { SlashCommands, SlashSources, type SlashCommand } from "tenon/plugin-api/slash";
import { Thread } from "tenon/plugin-api/threads";
import { configFiles } from "./files.ts";
import type { Pool } from "./pool.ts";
import type { SessionServers } from "./session.ts";
import { McpSettings } from "./settings.ts";

const COMMANDS = ["add", "add-json", "remove", "import", "list", "get", "doctor", "login", "logout"] as const;

/** Provided in the scope of a session that has servers. Its threads inherit it, and with it the connections. */
const Servers = defineService<SessionServers>("sessionMcpServers");

/** A plugin that has its own `/mcp` takes the place of this one. */
const isOn = (scope: Scope): boolean =>
  scope.use(Settings).get(McpSettings).enabled && !scope.list(SlashCommands).has("mcp");

export default definePlugin((ctx) => {
  const files = configFiles(ctx);
  const edits = new Map<string, object>();
  let pool: Pool | undefined;

  async function attach(scope: Scope): Promise<void> {
    if (scope.has(Thread)) return;
    if (!scope.has(Servers)) {
      if (files.length + scope.list(McpServers).size === 0 || !isOn(scope)) return;
      const [shared, own] = await Promise.all([import("./pool.ts"), import("./session.ts")]);
      scope.provide(Servers, new own.SessionServers(scope, (pool ??= new shared.Pool(ctx)), files, edits));
    }
    await scope.use(Servers).sync();
  }

  ctx.on(SessionOpened, (_, scope) => attach(scope));
  ctx.on(RunStarting, async ({ signal }, scope) => {
    await attach(scope);
    if (scope.has(Servers)) await scope.use(Servers).beforeRun(scope, signal);
  });
  ctx.contribute(PromptSections, "mcp_servers", {
    order: 65,
    text: (scope) => (scope.has(Servers) ? scope.use(Servers).promptSection(scope) : undefined),
  });
  ctx.contribute(SlashSources, "mcp", async (scope): Promise<ReadonlyMap<string, SlashCommand>> => {
    if (!isOn(scope)) return new Map();
    return (await import("./slash.ts")).slashCommands(scope.has(Servers) ? scope.use(Servers) : undefined, scope);
  });
  for (const name of COMMANDS) {
    ctx.contribute(Commands, `mcp ${name}`, {
      run: async (scope) => (await import("./commands.bundle.ts")).commands[name](scope),
    });
  }
  ctx.contribute(DoctorChecks, "mcp", async (examination) =>
    (await import("./commands.bundle.ts")).diagnose(examination),
  );
});
