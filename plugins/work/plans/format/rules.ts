// What a schema cannot say about plans and workflows.
import { isAbsolute, normalize } from "node:path";
import { maskingIn } from "tenon/plugin-api/kit/verify-command";
import type { Plan, Problem, Step, Workflow } from "./types.ts";

type Path = Problem["path"];

const problemIf = (condition: unknown, path: Path, message: string): Problem[] =>
  condition ? [{ path, message }] : [];

function commandProblems(commands: readonly string[] = [], path: Path): Problem[] {
  return commands.flatMap((command, at) => {
    const masking = maskingIn(command);
    return problemIf(masking, [...path, at], `\`${command}\` cannot be a check: ${masking}`);
  });
}

const repeatedIds = (items: readonly { readonly id: string }[], key: string): Problem[] =>
  items.flatMap(({ id }, at) =>
    problemIf(items.findIndex((other) => other.id === id) < at, [key, at, "id"], `the id "${id}" is used twice`),
  );

function stepProblems(step: Step, at: number, steps: readonly Step[]): Problem[] {
  const { kind, expected_paths: paths = [], verify = [], depends_on: needs = [] } = step;
  const [path, earlier] = [["steps", at], steps.slice(0, at).map(({ id }) => id)];
  const isOutside = (file: string): boolean => isAbsolute(file) || /^\.\.(\/|$)|^~/.test(normalize(file));
  return [
    ...commandProblems(verify, [...path, "verify"]),
    ...problemIf(
      (kind === "inspect" || kind === "report") && paths.length + verify.length > 0,
      path,
      `a step of the kind ${kind} only reads, so it has no expected_paths or verify`,
    ),
    ...problemIf(
      kind === "implement" && paths.length + verify.length === 0,
      path,
      "an implement step needs expected_paths or verify",
    ),
    ...problemIf(
      (kind === "verify" || step.expected_result === "fail") && verify.length === 0,
      path,
      "this step needs a verify command",
    ),
    ...paths.flatMap((file, index) =>
      problemIf(isOutside(file), [...path, "expected_paths", index], `${file} is outside the working directory`),
    ),
    ...needs.flatMap((id, index) =>
      problemIf(!earlier.includes(id), [...path, "depends_on", index], `"${id}" is not the id of an earlier step`),
    ),
  ];
}

export const writes = ({ kind }: Step): boolean => kind === "setup" || kind === "implement";

export const hasReproducer = (steps: readonly Step[]): boolean => steps.some((step) => step.expected_result === "fail");

/** Every command of every step must pass at the end, a reproducer included. */
export const checksOf = ({ verify = [], steps = [] }: Pick<Plan, "verify" | "steps">): string[] => [
  ...new Set([...verify, ...steps.flatMap((step) => step.verify ?? [])]),
];

export const NEEDS_REPRODUCER =
  "a fix needs a reproducer: a step with expected_result: fail, whose verify command fails before the fix and passes after it";

export function planProblems(plan: Plan): Problem[] {
  const { steps, phases, intent, recovers } = plan;
  return [
    ...problemIf(!steps === !phases && !(recovers && steps), [], "a plan has either steps or phases"),
    ...commandProblems(plan.verify, ["verify"]),
    ...repeatedIds(steps ?? [], "steps"),
    ...repeatedIds(phases ?? [], "phases"),
    ...(steps ?? []).flatMap(stepProblems),
    ...problemIf(intent === "fix" && steps && !recovers && !hasReproducer(steps), ["intent"], NEEDS_REPRODUCER),
  ];
}

export function workflowProblems({ entry, nodes, routes = [], verify }: Workflow): Problem[] {
  const known = (name: string, path: Path): Problem[] =>
    problemIf(!Object.hasOwn(nodes, name), path, `there is no node "${name}"`);
  return [
    ...known(entry, ["entry"]),
    ...commandProblems(verify, ["verify"]),
    ...routes.flatMap(({ from, on, to }, at) => [
      ...known(from, ["routes", at, "from"]),
      ...known(to, ["routes", at, "to"]),
      ...problemIf(
        routes.findIndex((other) => other.from === from && other.on === on) < at,
        ["routes", at],
        `${from} has two routes on ${on}`,
      ),
    ]),
  ];
}
