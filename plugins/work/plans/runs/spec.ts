// What a run is held to. It is frozen at the start, whatever the settings say later.
import { createHash } from "node:crypto";
import { defineSetting, Host, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { Git } from "tenon/plugin-api/kit/git";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { Models } from "tenon/plugin-api/models";
import { Permissions } from "tenon/plugin-api/permissions";
import { Profiles } from "tenon/plugin-api/profiles";
import { OrchestratorSettings } from "tenon/plugin-api/tasks";
import { Workspace } from "tenon/plugin-api/workspace";
import { checksOf, writes } from "../format/rules.ts";
import type { Intent, Plan } from "../format/types.ts";
import { PlanSettings } from "../settings.ts";

export interface LabelledCheck {
  readonly label: string;
  readonly command: string;
}

interface PermissionRules {
  readonly mode?: string;
  readonly allow?: readonly string[];
}

export interface Spec {
  readonly goal: string;
  /** What the run before it in a workflow found. Absent if there was none. */
  readonly background?: string | undefined;
  readonly intent: Intent;
  /** The intent `fix` was asked for, not guessed. */
  readonly needsReproducer: boolean;
  readonly profile: string;
  readonly guidance: string;
  readonly shape: readonly string[];
  readonly checks: readonly LabelledCheck[];
  readonly hosts: readonly string[];
  readonly root: string;
  readonly cwd: string;
  /** Absent outside git. */
  readonly baseCommit?: string | undefined;
  readonly model: string;
  readonly plannerModel: string;
  readonly reviewerModel: string;
  readonly packs: readonly string[];
  readonly maxRepairs: number;
  /** The settings that decide what its threads may do. */
  readonly safety: { readonly yolo: boolean; readonly requireSandbox?: true; readonly permissions?: PermissionRules };
}

const Yolo = defineSetting<boolean | undefined>("yolo");
const RequireSandbox = defineSetting<boolean | undefined>("requireSandbox");
const PermissionSettings = defineSetting<PermissionRules | undefined>("permissions");

export const digestOf = (value: unknown): string =>
  `sha256:${createHash("sha256").update(JSON.stringify(value)).digest("hex")}`;

/** An investigation needs no check, so it is never guessed for work that has checks or changes files. */
function inferIntent({ goal, steps = [] }: Plan, hasChecks: boolean): Intent {
  const mayOnlyRead = !hasChecks && !steps.some(writes);
  if (mayOnlyRead && /^\s*(why|how|what|where|investigate|explain|find out)\b/i.test(goal)) return "investigate";
  return /\b(fix|bug|crash(es)?|broken|regression)\b/i.test(goal) ? "fix" : "create";
}

export function uniqueChecks(...lists: readonly (readonly (LabelledCheck | string)[])[]): LabelledCheck[] {
  const all = lists.flat().map((check) => (typeof check === "string" ? { label: check, command: check } : check));
  return all.filter(({ command }, at) => all.findIndex((other) => other.command === command) === at);
}

async function modelsOf(scope: Scope): Promise<Pick<Spec, "model" | "plannerModel" | "reviewerModel">> {
  const [settings, { model: own }] = [scope.use(Settings), scope.use(Session)];
  const { workerModel, reviewModel } = settings.get(OrchestratorSettings);
  async function pinned(name: string | undefined): Promise<string> {
    const model = name === undefined ? own : await scope.use(Models).selectBeside(scope, own, name);
    return model.reasoning ? `${fullName(model)}:${model.thinkingLevel}` : fullName(model);
  }
  return {
    model: await pinned(workerModel),
    plannerModel: await pinned(settings.get(PlanSettings).plannerModel),
    reviewerModel: await pinned(reviewModel),
  };
}

async function safetyOf(scope: Scope): Promise<Spec["safety"]> {
  const settings = scope.use(Settings);
  const mode = scope.has(Permissions) ? (await scope.load(Permissions)).mode(scope) : undefined;
  return {
    yolo: settings.get(Yolo) === true,
    ...(settings.get(RequireSandbox) && { requireSandbox: true }),
    ...(mode && { permissions: { ...settings.get(PermissionSettings), mode } }),
  };
}

/** Allow rules add up over the layers of settings, so the frozen ones cannot replace those that came later. */
export function addedRules(scope: Scope, { safety }: Spec): string[] {
  const { allow = [] } = scope.use(Settings).get(PermissionSettings) ?? {};
  return allow.filter((rule) => !safety.permissions?.allow?.includes(rule));
}

/** `scope` is a session's. */
export async function freeze(scope: Scope, plan: Plan, given: readonly LabelledCheck[] = []): Promise<Spec> {
  const { root, cwd } = scope.use(Workspace);
  const { goal, hosts = [] } = plan;
  const { intent: named = plan.intent, maxRepairs } = scope.use(Settings).get(PlanSettings);
  const profile = await scope.use(Profiles).choose(scope, { name: plan.profile, directory: cwd, goal });
  const own = uniqueChecks(given, checksOf(plan));
  const intent = named ?? inferIntent(plan, own.length > 0);
  const isReading = intent === "investigate" && !plan.steps?.some(writes);
  const takesDefaults = !isReading && (profile.wasNamed || own.length === 0);
  return {
    goal,
    intent,
    needsReproducer: named === "fix",
    profile: profile.name,
    guidance: profile.guidance,
    shape: profile.shape,
    checks: uniqueChecks(own, takesDefaults ? profile.defaultChecks : [], isReading ? [] : profile.requiredChecks),
    hosts,
    root,
    cwd,
    baseCommit: await new Git(scope, root).commitOf("HEAD"),
    ...(await modelsOf(scope)),
    packs: scope.use(Args).strings("pack"),
    maxRepairs,
    safety: await safetyOf(scope),
  };
}

/** For a run that starts from the user's checkout. */
export async function checkStart(scope: Scope, { root, baseCommit, checks, intent }: Spec, plan?: Plan): Promise<void> {
  if (checks.length === 0 && (intent !== "investigate" || plan?.steps?.some(writes)) && !plan?.phases) {
    const remedy = plan
      ? "Give the plan or a step a verify command."
      : "Add --verify label=command, or a --profile that has checks.";
    throw new UsageError("Nothing could prove this work: it has no check.", { code: "no_checks", remedy });
  }
  if (!baseCommit) {
    const remedy = "A run works on a branch of its own. Make a first commit: git init && git add -A && git commit";
    throw new UsageError(`${root} has no git commit to start from.`, { code: "no_commit", remedy });
  }
  if ((await new Git(scope, root).uncommitted()).some((path) => !/\.ya?ml$/.test(path)))
    scope.use(Host).warn("The run starts from the last commit, without your uncommitted changes.");
}
