// From a tool's arguments to a task, with the checks that need the machine.
import { resolve } from "node:path";
import { messageOf, Settings, TenonError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Forge } from "tenon/plugin-api/forge";
import { Git } from "tenon/plugin-api/kit/git";
import { fullName, splitLevel } from "tenon/plugin-api/kit/model-names";
import { isInside, workingDirectory } from "tenon/plugin-api/kit/paths";
import { runProgram } from "tenon/plugin-api/kit/program";
import { Models, THINKING_LEVELS } from "tenon/plugin-api/models";
import { Permissions } from "tenon/plugin-api/permissions";
import { OrchestratorSettings, type TaskPolicy, type TaskSpec } from "tenon/plugin-api/tasks";
import type { ToolContext } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import type { TaskInput } from "./declarations.ts";

const HOST = /^[a-z\d_.-]+$/i;

/** The sessions whose user has allowed pushing and merging. */
const mayMerge = new WeakSet<Session>();

const refuse = (message: string, remedy?: string): TenonError =>
  new TenonError(message, { code: "task_refused", remedy });

export async function policyOf(scope: Scope): Promise<TaskPolicy> {
  const isWanted = scope.use(Settings).get(OrchestratorSettings).delivery === "pull-request" && scope.has(Forge);
  const origin = isWanted && (await new Git(scope, scope.use(Workspace).root).ask("remote", "get-url", "origin"));
  return { worktrees: "separate", review: "each", delivery: origin ? "pull-request" : "branch" };
}

export function checkCommands({ checks = [], hosts = [] }: Partial<TaskInput>): void {
  const host = hosts.find((name) => !HOST.test(name));
  if (host !== undefined) throw refuse(`"${host}" is not the name of one host, without a scheme or a path.`);
  for (const { command, output = "" } of checks) {
    if (command.trim() === "") throw refuse("A check needs a command.");
    try {
      RegExp(output);
    } catch (error) {
      throw refuse(`The check \`${command}\` has a bad pattern: ${messageOf(error)}`);
    }
  }
}

async function checkCondition(scope: Scope, condition: string): Promise<void> {
  const { code, stderr } = await runProgram(
    { argv: ["/bin/sh", "-n"], cwd: scope.use(Workspace).root, owner: scope },
    condition,
  );
  if (code !== 0) throw refuse(`/bin/sh cannot parse the condition: ${stderr.trim()}`);
}

/** A wrong name is found now, not when the task starts. */
export async function modelOf(
  scope: Scope,
  { model, thinkingLevel }: Partial<TaskInput>,
  current?: string,
): Promise<string | undefined> {
  if (model === undefined && thinkingLevel === undefined) return undefined;
  if (thinkingLevel !== undefined && !THINKING_LEVELS.some((level) => level === thinkingLevel))
    throw refuse(`thinkingLevel is one of ${THINKING_LEVELS.join(", ")}.`);
  const own = scope.use(Session).model;
  const base = model ?? current ?? scope.use(Settings).get(OrchestratorSettings).workerModel ?? fullName(own);
  const name = thinkingLevel === undefined ? base : `${splitLevel(base).name}:${thinkingLevel}`;
  await scope.use(Models).selectBeside(scope, own, name);
  return name;
}

export async function specOf(scope: Scope, input: TaskInput, policy: TaskPolicy): Promise<TaskSpec> {
  const { thinkingLevel: _level, ...fields } = input;
  const workspace = scope.use(Workspace);
  const cwd = workingDirectory(resolve(workspace.cwd, input.cwd ?? "."));
  if (!isInside(workspace.root, cwd)) throw refuse(`A task's cwd must lie in ${workspace.root}.`);
  checkCommands(input);
  if (input.condition !== undefined) await checkCondition(scope, input.condition);
  return { ...fields, cwd, policy, model: await modelOf(scope, input) };
}

export async function refuseInPlanMode(scope: Scope): Promise<void> {
  if (scope.has(Permissions) && (await scope.load(Permissions)).mode(scope) === "plan")
    throw refuse("Plan mode starts no tasks.");
}

/** Throws unless new tasks under this policy may start. */
export async function approve({ scope, signal }: ToolContext, { delivery }: TaskPolicy): Promise<void> {
  if (!scope.has(Permissions)) return;
  const [permissions, session] = [await scope.load(Permissions), scope.use(Session)];
  if (delivery === "branch" || mayMerge.has(session)) return;
  const refusal = await permissions.request({ name: "tasks", effects: [{ kind: "merge" }], signal }, scope);
  if (refusal)
    throw refuse(
      refusal.reason,
      'The user can also keep tasks on local branches: set orchestrator.delivery to "branch".',
    );
  mayMerge.add(session);
}
