import { definePlugin, type Scope } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { SessionGuard } from "tenon/plugin-api/agent";
import { Commands } from "tenon/plugin-api/cli";
import { lazyCommand } from "tenon/plugin-api/kit/lazy-command";
import { refusalOf } from "tenon/plugin-api/kit/refusal";
import { KeptChoices } from "tenon/plugin-api/live";
import { Roles } from "tenon/plugin-api/roles";
import { SlashCommands } from "tenon/plugin-api/slash";
import type { Library } from "./library.ts";
import { restoreRole, wantedRole } from "./wanted.ts";

export default definePlugin((ctx) => {
  let opening: Promise<Library> | undefined;
  const library = (): Promise<Library> => (opening ??= import("./library.ts").then(({ Library }) => Library.open(ctx)));
  const adopt = async (scope: Scope, name: string): Promise<void> => (await import("./adopt.ts")).adopt(scope, name);

  ctx.provide(Roles, {
    get: async (scope, name) => (await library()).get(scope, name),
    list: async (scope) => [...(await library()).all(scope).byName.values()],
    apply: async (scope, role) => (await import("./apply.ts")).apply(scope, role),
  });
  ctx.on(SessionGuard, async (_, scope) => {
    if (scope.has(KeptChoices)) await restoreRole(scope);
    const name = wantedRole(scope);
    return name === undefined ? undefined : adopt(scope, name).catch(refusalOf);
  });
  ctx.contribute(
    SlashCommands,
    "role",
    lazyCommand(async () => (await import("./commands.ts")).roleCommand(await library())),
  );
  ctx.contribute(Commands, "roles list", {
    run: async (scope) => (await import("./commands.ts")).list(scope, await library()),
  });
  ctx.contribute(DoctorChecks, "roles", async ({ scope }) => [
    { status: "ok", text: `${(await library()).all(scope).byName.size} found` },
  ]);
});
