// Gathers what the judges need, and hands each effect to its judge.
import { Host, type Scope } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import type { PermissionRequest } from "tenon/plugin-api/permissions";
import { Sandbox, type SandboxStatus } from "tenon/plugin-api/sandbox";
import type { Effect } from "tenon/plugin-api/tools";
import { unanswered, type Concern, type Situation } from "./concern.ts";
import { judgePath } from "./judge-path.ts";
import { judgeAccess, judgeHost, judgeMerge, judgeTool, judgeUnknown } from "./judge.ts";
import { placesOf } from "./places.ts";
import { policyOf } from "./policy.ts";
import { rulesFor } from "./rules.ts";

const NO_SANDBOX: SandboxStatus = {
  active: false,
  reason: "No sandbox plugin is loaded.",
  remedy: "See `tenon plugin list`.",
};

async function isSandboxed(scope: Scope, { policy }: Situation): Promise<boolean> {
  if (policy.yolo) return false;
  const status = scope.has(Sandbox) ? await (await scope.load(Sandbox)).status(scope) : NO_SANDBOX;
  if (status.active) return true;
  // The host shows each warning once.
  scope
    .use(Host)
    .warn(`Commands are not sandboxed, so all but read-only ones need approval. ${status.reason} ${status.remedy}`);
  return false;
}

async function judgeRun(effect: Effect & { kind: "run" }, scope: Scope, situation: Situation): Promise<Concern[]> {
  const { command, shell, access = {} } = effect;
  const { tool, policy, places } = situation;
  const paths = access.paths?.map((path) => places.real(resolveTyped(path, places.cwd)));
  const concerns = judgeAccess({ ...access, paths }, situation);
  const confined = (await isSandboxed(scope, situation)) && !access.unsandboxed;
  const onlyRules = policy.mode !== "plan" && (policy.yolo || (confined && policy.mode !== "ask"));
  const limits = rulesFor([...policy.rules.deny, ...policy.rules.ask], shell, tool, "bash", "read", "write");
  if (onlyRules && limits.length === 0) return concerns;
  const { judgeCommand } = await import("./shell/judge-command.ts");
  return [...concerns, ...judgeCommand({ command, shell, confined }, situation, onlyRules)];
}

/** Why a call cannot just run. Empty if it can. */
export async function concernsOf({ name, effects }: PermissionRequest, scope: Scope): Promise<Concern[]> {
  let places: Situation["places"] | undefined;
  const situation = {
    tool: name,
    policy: policyOf(scope),
    // Finding them reads the disk, and many calls name no path.
    get places() {
      return (places ??= placesOf(scope));
    },
  };
  const found = [judgeTool(situation)];
  for (const effect of effects) {
    if (effect.kind === "run") found.push(await judgeRun(effect, scope, situation));
    else if (effect.kind === "net") found.push(judgeHost(effect, situation));
    else if (effect.kind === "merge") found.push(judgeMerge(situation));
    else if ("path" in effect) found.push(judgePath(effect, situation, situation.policy.mode === "ask"));
    else found.push(judgeUnknown(situation));
  }
  return unanswered(found.flat(), situation.policy);
}
