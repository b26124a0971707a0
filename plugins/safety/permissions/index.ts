import { definePlugin, Settings, type Refusal, type Scope } from "tenon/plugin-api";
import { SessionOpened } from "tenon/plugin-api/agent";
import { Commands } from "tenon/plugin-api/cli";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import {
  Permissions,
  ReadOnlyReasons,
  RequestRefused,
  type PermissionMode,
  type PermissionRequest,
} from "tenon/plugin-api/permissions";
import { PromptSections } from "tenon/plugin-api/prompt";
import { ToolGuard } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { ChatOpened } from "tenon/plugin-api/chat";
import { lazyCommand } from "tenon/plugin-api/kit/lazy-command";
import { KeptChoices } from "tenon/plugin-api/live";
import { SlashCommands } from "tenon/plugin-api/slash";
import { guardedPaths } from "./globs.ts";
import { placesOf } from "./places.ts";
import { checkedRule, PermissionSettings, policyOf, Switches } from "./policy.ts";

const MODE_NOTES: Readonly<Partial<Record<PermissionMode, string>>> = {
  plan: "You are in plan mode: you can read files and run simple read-only commands, and nothing else. Investigate, then answer with a plan.",
  ask: "The user is asked before each edit, and before each command that is not read-only.",
  "dont-ask":
    "Any call that needs approval is refused, and nobody is asked. Go on with what is allowed, and say what you could not do.",
};

let judging: Promise<typeof import("./decide.ts")> | undefined;
const loadJudging = (): NonNullable<typeof judging> => (judging ??= import("./decide.ts"));

async function guard(call: PermissionRequest, scope: Scope): Promise<Refusal | undefined> {
  const { yolo, mode, rules } = policyOf(scope);
  if (yolo && mode !== "plan" && rules.deny.length === 0) return undefined;
  return (await loadJudging()).decide(call, scope);
}

async function denial(call: PermissionRequest, scope: Scope): Promise<Refusal | undefined> {
  if (policyOf(scope).rules.deny.length === 0 && !scope.has(Ui)) return undefined;
  return (await loadJudging()).denial(call, scope);
}

export default definePlugin((ctx) => {
  ctx.on(ToolGuard, (call, scope) => (call.byUser ? denial : guard)(call, scope));
  ctx.provide(Permissions, {
    mode: (scope) => policyOf(scope).mode,
    async request(call, scope) {
      const refusal = await guard(call, scope);
      if (refusal) await scope.notify(RequestRefused, refusal);
      return refusal;
    },
    allows: async (call, scope) => (await (await import("./verdict.ts")).concernsOf(call, scope)).length === 0,
    denial,
    checkRule: checkedRule,
    guarded(scope, tool) {
      const { rules, yolo } = policyOf(scope);
      return guardedPaths(rules, placesOf(scope), yolo, tool);
    },
  });
  ctx.contribute(PromptSections, "permissions", {
    order: 70,
    text(scope) {
      // This also stops a run with a malformed rule before its first request.
      const { mode, yolo } = policyOf(scope);
      if (scope.list(ReadOnlyReasons).size > 0)
        return "You can read files and run simple read-only commands, and nothing else.";
      const switches = scope.has(Switches) ? scope.use(Switches) : {};
      // /ask says so in its own prompt. Removing a section would cost the provider's cache, so a switch rewrites it.
      const lasting = switches.readOnly ? (switches.mode ?? scope.use(Settings).get(PermissionSettings).mode) : mode;
      const note = yolo && lasting !== "plan" ? undefined : MODE_NOTES[lasting];
      return note ?? (switches.mode && "You may now edit files and run commands.");
    },
  });
  ctx.contribute(DoctorChecks, "permissions", ({ scope }) => {
    const { mode, yolo, rules } = policyOf(scope);
    return [{ status: "ok", text: `${yolo ? "yolo" : mode} mode; rules: ${Object.values(rules).flat().length}` }];
  });
  ctx.on(SessionOpened, async (_, scope) => {
    // A thread has the switches of its parent.
    if (scope.has(KeptChoices) && !scope.has(Switches)) (await import("./slash.ts")).restoreMode(scope);
  });
  ctx.on(ChatOpened, async (_, scope) => (await import("./slash.ts")).carryMode(scope));
  for (const name of ["mode", "ask", "permissions"] as const)
    ctx.contribute(
      SlashCommands,
      name,
      lazyCommand(async () => (await import("./slash.ts"))[name]),
    );
  for (const name of ["list", "approve", "revoke"] as const) {
    ctx.contribute(Commands, `permissions ${name}`, {
      run: async (scope) => (await import("./commands.ts"))[name](scope),
    });
  }
});
