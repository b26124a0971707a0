import { definePlugin } from "tenon/plugin-api";
import { SessionOpened } from "tenon/plugin-api/agent";
import { Catalog } from "tenon/plugin-api/catalog";
import { Commands } from "tenon/plugin-api/cli";
import { Credentials } from "tenon/plugin-api/credentials";
import { Redaction } from "tenon/plugin-api/redaction";
import { lazyCommand } from "tenon/plugin-api/kit/lazy-command";
import { SlashCommands } from "tenon/plugin-api/slash";
import { Keyring } from "./keyring.ts";

const COMMANDS = [
  "check",
  "print-api-key",
  "print-bearer-token",
  "set",
  "list",
  "status",
  "remove",
  "clear",
  "login",
  "logout",
] as const;

export type CommandName = (typeof COMMANDS)[number];

export default definePlugin(async (ctx) => {
  const keyring = new Keyring(ctx, ctx.has(Redaction) ? await ctx.load(Redaction) : undefined);
  ctx.provide(Credentials, keyring);
  ctx.on(SessionOpened, (_, scope) => keyring.hideAll(scope.use(Catalog).providers(scope).values()));
  for (const name of ["login", "logout"] as const)
    ctx.contribute(
      SlashCommands,
      name,
      lazyCommand(async () => (await import("./slash.ts"))[name](keyring)),
    );
  for (const name of COMMANDS) {
    ctx.contribute(Commands, `auth ${name}`, {
      run: async (scope) => (await import("./commands/index.ts")).commands[name](scope, keyring),
    });
  }
});
