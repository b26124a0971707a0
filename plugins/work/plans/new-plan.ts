import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { UsageError, type Scope } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { stringify } from "yaml";
import { hasReproducer } from "./format/rules.ts";
import type { Plan } from "./format/types.ts";
import { writePlan } from "./planner.ts";
import { freeze } from "./runs/spec.ts";

interface Request {
  readonly goal: string;
  readonly isPhased?: boolean;
  readonly file?: string | undefined;
  readonly signal: AbortSignal;
}

function freeName(directory: string, goal: string): string {
  const stem =
    goal
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.slice(0, 5)
      .join("-")
      .slice(0, 60) ?? "new";
  for (let copy = 1; ; copy++) {
    const path = join(directory, `${stem}${copy > 1 ? `-${copy}` : ""}.plan.yaml`);
    if (!existsSync(path)) return path;
  }
}

/** Has the planner read the user's checkout and write a plan. Resolves to its file. */
export async function newPlan(scope: Scope, { goal, isPhased, file, signal }: Request): Promise<string> {
  if (goal.trim() === "") throw new UsageError("A plan needs a goal.", { code: "bad_arguments" });
  if (file && existsSync(file)) throw new UsageError(`${file} exists already.`, { code: "bad_arguments" });
  const spec = await freeze(scope, { goal });
  const { root, cwd, needsReproducer, profile } = spec;
  const draft = await writePlan({
    scope,
    signal,
    spec,
    place: { root, directory: root, cwd },
    thread: `plan-${randomHex(8)}`,
    wanted: isPhased ? "phases" : "steps",
    needsReproducer,
    needsChecks: !isPhased && spec.checks.length === 0 && spec.intent !== "investigate",
  });
  // A guessed intent is written down only if the plan bears it out.
  const intent =
    spec.intent === "fix" && !needsReproducer && !hasReproducer(draft.steps ?? []) ? "create" : spec.intent;
  const plan: Plan = { goal, intent, profile, ...draft };
  const path = file ?? freeName(cwd, goal);
  writeFileSync(path, stringify(plan), { flag: "wx" });
  return path;
}
