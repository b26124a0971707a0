import { shortened } from "tenon/plugin-api/kit/text";
import type { TaskStatus } from "tenon/plugin-api/tasks";
import { checksOf } from "../format/rules.ts";
import type { Plan, Problem, Step } from "../format/types.ts";
import type { Run } from "./store.ts";
import { finalChecks, STEPS_ROUND } from "./tasks.ts";

const commandsOf = (run: Run): string[] => finalChecks(run).map(({ command }) => command);

export const reproducersIn = (steps: readonly Step[] = []): string[] =>
  steps.flatMap((step) => (step.expected_result === "fail" ? (step.verify ?? []) : []));

/** Look at what went wrong, then do what was not done. No model writes it, so it has the run's own checks. */
export function recoveryOf(run: Run, tasks: readonly TaskStatus[]): Plan | undefined {
  const { plan, planned, spec, ending } = run;
  if (!plan) return undefined;
  const isDone = (round: string) => (step: Step) =>
    tasks.some((task) => task.round === round && task.title === step.id && task.state === "completed");
  const rounds = Object.entries({ [STEPS_ROUND]: plan.steps ?? [], ...planned });
  const left = rounds.flatMap(([round, steps]) => steps.filter((step) => !isDone(round)(step)));
  const phases = plan.phases?.filter(({ id }) => !Object.hasOwn(planned, id)) ?? [];
  const verify = commandsOf(run);
  const failure = `An earlier attempt ended like this:\n${shortened(ending?.detail ?? "", 6000)}`;
  const inspect: Step = {
    id: "inspect-failure",
    kind: "inspect",
    instruction: `${failure}\n\nFind the cause, and say how to get past it.`,
  };
  const kind = spec.intent === "investigate" ? "report" : "setup";
  const mend: Step = { id: "repair", kind, instruction: `${failure}\n\nMend that.` };
  const redo = left.filter(({ id }) => id !== inspect.id).map(({ depends_on: _order, ...step }) => step);
  const steps = [inspect, ...(redo.length + phases.length > 0 ? redo : [mend])];
  return { goal: spec.goal, recovers: run.id, verify, steps, ...(phases.length > 0 && { phases }) };
}

/** A recovery plan may be edited, but not so that it proves something else. */
export function recoveryProblems(plan: Plan, origin: Run): Problem[] {
  const [before, now] = [commandsOf(origin), checksOf(plan)];
  const problems = (path: string, ...messages: (string | false)[]): Problem[] =>
    messages.flatMap((message) => (message ? [{ path: [path], message }] : []));
  const owed = origin.result?.owedReproducers ?? [];
  return [
    ...problems("recovers", origin.result?.status !== "failed" && `${origin.id} has not failed`),
    ...problems("goal", plan.goal !== origin.spec.goal && `a recovery plan keeps the goal of ${origin.id}`),
    ...problems(
      "verify",
      ...before.map((command) => !now.includes(command) && `a recovery plan may not drop the check \`${command}\``),
    ),
    ...problems(
      "verify",
      ...now.map((command) => !before.includes(command) && `a recovery plan may not invent the check \`${command}\``),
    ),
    ...problems(
      "steps",
      ...owed.map(
        (command) => !reproducersIn(plan.steps).includes(command) && `\`${command}\` has not been seen to fail yet`,
      ),
    ),
  ];
}
