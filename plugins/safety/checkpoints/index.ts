import { definePlugin, Settings } from "tenon/plugin-api";
import { Session, UserInput } from "tenon/plugin-api/agent";
import { Checkpoints } from "tenon/plugin-api/checkpoints";
import { Args, Commands } from "tenon/plugin-api/cli";
import { ToolGuard } from "tenon/plugin-api/tools";
import { SlashCommands } from "tenon/plugin-api/slash";
import { tellRestorations } from "./notice.ts";
import type { Recorder } from "./recorder.ts";
import { Limits } from "./settings.ts";

export default definePlugin((ctx) => {
  const limits = ctx.use(Settings).get(Limits);
  const isOn = limits.enabled && !ctx.use(Args).has("no-session");
  let recording: Promise<Recorder> | undefined;
  const recorder = (): Promise<Recorder> =>
    (recording ??= import("./recorder.ts").then(({ Recorder }) => new Recorder(ctx, limits)));
  const service = async (): Promise<Checkpoints> => new (await import("./service.ts")).Service(await recorder());

  ctx.on(UserInput, (_input, scope) => tellRestorations(scope.use(Session)));
  ctx.on(ToolGuard, async (call, scope) => {
    if (!isOn || call.byUser || call.effects.every(({ kind }) => kind === "read" || kind === "net")) return undefined;
    return (await recorder()).beforeChange(scope.use(Session), call);
  });

  ctx.provide(Checkpoints, {
    list: async (session) => (await service()).list(session),
    preview: async (session, options) => (await service()).preview(session, options),
    restore: async (session, options) => (await service()).restore(session, options),
    redo: async (session, options) => (await service()).redo(session, options),
    recoverGit: async (session) => (await service()).recoverGit(session),
  });
  ctx.contribute(SlashCommands, "diff", {
    run: async (path, { scope }) => ({
      view: isOn
        ? await (await import("./session-diff.ts")).sessionDiff(scope.use(Session), await recorder(), path)
        : "Changes are not recorded, since checkpoints are off.",
    }),
  });
  ctx.contribute(Commands, "sessions undo", {
    run: async (scope) => (await import("./command.ts")).undoCommand(scope, await service(), await recorder()),
  });
});
