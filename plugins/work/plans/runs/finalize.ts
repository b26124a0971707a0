// Writes a run's evidence, and after a failure its recovery plan. Done again, it gives the same bytes.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Scope } from "tenon/plugin-api";
import { Evidence } from "tenon/plugin-api/evidence";
import { Git } from "tenon/plugin-api/kit/git";
import type { TaskStatus } from "tenon/plugin-api/tasks";
import { stringify } from "yaml";
import { recoveryOf, reproducersIn } from "./recovery.ts";
import type { Result, Run, RunStore } from "./store.ts";
import { finalChecks, stepsOf } from "./tasks.ts";

interface Finalizing {
  readonly scope: Scope;
  readonly store: RunStore;
  readonly tasks: readonly TaskStatus[];
}

const PATCH = "change.patch";
const EXACT = [
  "--binary",
  "--full-index",
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--unified=3",
  "--submodule=short",
  "--ignore-submodules=none",
  "--src-prefix=a/",
  "--dst-prefix=b/",
];

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

function recordsOf(run: Run, tasks: readonly TaskStatus[]): [file: string, text: string][] {
  const labels = new Map(finalChecks(run).map(({ command, label }) => [command, label]));
  const commands = tasks.flatMap(({ title, kind, proof }) =>
    (proof?.checks ?? []).map(({ check, ...outcome }) => ({
      step: kind === "closing" ? "final" : title,
      label: labels.get(check.command),
      ...check,
      ...outcome,
    })),
  );
  const { verification, review } = tasks.find(({ kind }) => kind === "closing")?.proof ?? {};
  const texts = Object.entries({
    "plan.yaml": run.plan && stringify({ ...run.plan, ...(run.plan.phases && { planned: run.planned }) }),
    ...Object.fromEntries(
      commands.map((record, at) => [`commands/${String(at + 1).padStart(3, "0")}.json`, json(record)]),
    ),
    "verification.md": verification,
    "review.md": review,
  });
  return texts.flatMap(([file, text]) => (text === undefined ? [] : [[file, text]]));
}

/** What the report steps found. An investigation without one is answered by its last reader. */
function reportOf(run: Run, tasks: readonly TaskStatus[]): string | undefined {
  const ids = new Set(stepsOf(run).flatMap(({ id, kind }) => (kind === "report" ? [id] : [])));
  const readers = tasks.filter(({ kind, summary }) => kind === "work" && summary);
  const reports = readers.filter(({ title }) => ids.has(title));
  const chosen = reports.length === 0 && run.spec.intent === "investigate" ? readers.slice(-1) : reports;
  return chosen.map(({ summary }) => summary).join("\n\n") || undefined;
}

export async function finalize(run: Run, { scope, store, tasks }: Finalizing): Promise<Result> {
  const { spec, ending = { status: "failed", detail: "" } } = run;
  const evidence = join(store.directoryOf(run), "evidence");
  rmSync(evidence, { recursive: true, force: true });
  mkdirSync(evidence, { recursive: true, mode: 0o700 });

  const [git, branch, base = ""] = [new Git(scope, spec.root), `task/${run.worktree}`, spec.baseCommit];
  const tip = await git.commitOf(`refs/heads/${branch}`);
  // The commit that was reviewed, wherever the branch has gone since.
  const headCommit = tasks.find(({ kind }) => kind === "closing")?.result ?? tip;
  // What a verifier or a reviewer committed was never checked. It stays in the worktree, off the branch.
  if (headCommit && headCommit !== tip) await git.run("update-ref", `refs/heads/${branch}`, headCommit);
  await git.run("diff", ...EXACT, `--output=${join(evidence, PATCH)}`, base, headCommit ?? base);
  const changedFiles = (await git.run("diff", "--name-only", "--no-renames", "-z", base, headCommit ?? base))
    .split("\0")
    .filter(Boolean);
  const outcome = { ...ending, report: reportOf(run, tasks), branch: headCommit && branch, headCommit, changedFiles };

  const records = recordsOf(run, tasks);
  const result = json({ runId: run.id, specDigest: run.specDigest, baseCommit: base, ...outcome });
  for (const [file, text] of [["spec.json", json(spec)], ...records, ["result.json", result]] as const) {
    mkdirSync(dirname(join(evidence, file)), { recursive: true });
    writeFileSync(join(evidence, file), text);
  }
  const seal = scope
    .use(Evidence)
    .seal(evidence, ["spec.json", PATCH, ...records.map(([file]) => file), "result.json"]);

  const recovery = ending.status === "failed" ? recoveryOf(run, tasks) : undefined;
  const recoveryPlan = recovery && join(store.directoryOf(run), "recovery.yaml");
  if (recoveryPlan) writeFileSync(recoveryPlan, stringify(recovery));
  return {
    ...outcome,
    worktree: tasks.find(({ place }) => place)?.place?.directory,
    patch: join(evidence, PATCH),
    evidence,
    seal,
    recoveryPlan,
    owedReproducers: recovery && reproducersIn(recovery.steps),
  };
}
