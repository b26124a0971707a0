import { TenonError, type Scope } from "tenon/plugin-api";
import type { Role } from "tenon/plugin-api/roles";
import { TaskExecutor } from "tenon/plugin-api/task-executor";
import type { Place } from "tenon/plugin-api/tasks";
import { checksOf, hasReproducer, NEEDS_REPRODUCER, planProblems, writes } from "./format/rules.ts";
import { PHASES, STEPS, VERIFY } from "./format/schemas.ts";
import type { Plan } from "./format/types.ts";
import type { Spec } from "./runs/spec.ts";

export const PLANNER: Role = {
  description: "Turns a goal into steps that can be checked",
  internal: true,
  readOnly: true,
  tools: ["read", "grep", "find", "ls", "bash", "submit_plan"],
  prompt: [
    "You write plans, and change nothing. Read enough of the project to plan well, then call submit_plan.",
    "Use as few steps as the goal needs. Each is done by a worker who sees only its instruction and the goal.",
    "inspect and report steps only read. setup and implement steps change files. A verify step only runs its commands.",
    "Every verify command must also pass when the whole plan is done.",
  ].join(" "),
};

const INTENTS = {
  create: "Build what the goal asks for.",
  fix: "First a step with expected_result: fail, which adds a test that reproduces the fault. Then the fix.",
  investigate: "Change nothing. End with a report step that answers the goal, with its evidence.",
};

export interface Planning {
  readonly scope: Scope;
  readonly signal: AbortSignal;
  readonly spec: Spec;
  readonly place: Place;
  /** The planner's session. Asked again, it gives the same plan. */
  readonly thread: string;
  readonly wanted: "steps" | "phases";
  /** The one phase to plan, and what the earlier ones left. */
  readonly part?: string | undefined;
  readonly needsReproducer: boolean;
  /** Nothing else will prove the work, so the plan must. */
  readonly needsChecks: boolean;
}

type Draft = Pick<Plan, "steps" | "phases" | "verify">;

function faultsOf(draft: Draft, { spec, needsReproducer, needsChecks }: Planning): string[] {
  return [
    ...planProblems({ goal: spec.goal, ...draft }).map(({ path, message }) => `${path.join(".")}: ${message}`),
    ...(needsReproducer && draft.steps && !hasReproducer(draft.steps) ? [NEEDS_REPRODUCER] : []),
    ...(spec.intent === "investigate" && draft.steps?.some(writes)
      ? ["an investigation changes nothing, so it has no setup or implement step"]
      : []),
    ...(needsChecks && checksOf(draft).length === 0 ? ["the plan needs at least one verify command"] : []),
  ];
}

function briefingOf({ spec, wanted, part }: Planning): string {
  return [
    `<goal>\n${spec.goal}\n</goal>`,
    spec.background && `<background>\n${spec.background}\n</background>`,
    part && `Plan only this part of it:\n${part}`,
    wanted === "phases" ? "Write phases. Each is planned in steps when it is reached." : INTENTS[spec.intent],
    spec.guidance,
    spec.shape.length > 0 && !part && `The usual shape here: ${spec.shape.join("; ")}.`,
    spec.checks.length > 0 && `These must pass at the end:\n${spec.checks.map(({ command }) => command).join("\n")}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** A plan that breaks the rules goes back to the planner as its tool's error. */
export async function writePlan(planning: Planning): Promise<Draft> {
  const { scope, signal, spec, place, thread, wanted } = planning;
  const properties = { [wanted]: wanted === "steps" ? STEPS : PHASES, verify: VERIFY };
  const parameters = { type: "object", properties, required: [wanted], additionalProperties: false };
  const tools = [{ name: "submit_plan", description: "Hand the plan in. Then end your turn.", parameters }];
  async function callTool(_name: string, input: Draft): Promise<string> {
    const faults = faultsOf(input, planning);
    if (faults.length > 0) throw new Error(`Correct these, and submit it again:\n${faults.join("\n")}`);
    return "Accepted. End your turn.";
  }
  const job = {
    taskId: thread,
    attempt: 1,
    hosts: [],
    place,
    role: "planner",
    label: "planner",
    round: "plan",
    thread,
    tools,
  };
  const executor = await scope.load(TaskExecutor);
  for (const [turn, message] of ["", "Call submit_plan now."].entries()) {
    const result = await executor.runThread(
      { ...job, model: spec.plannerModel, turn, briefing: briefingOf(planning), message, isolated: false },
      { scope, signal, callTool, onActivity: () => {} },
    );
    signal.throwIfAborted();
    if (result.ended !== "done")
      throw new TenonError(result.text, { code: result.ended === "stopped" ? "budget_exhausted" : "provider_error" });
    if (result.calls["submit_plan"]) return result.calls["submit_plan"];
  }
  throw new TenonError("The planner gave no valid plan.", {
    code: "planning_failed",
    remedy: "Name another with --planner-model.",
  });
}
