import { basename } from "node:path";
import type { Diff } from "tenon/plugin-api/task-executor";
import type { Check, CheckResult } from "tenon/plugin-api/tasks";
import type { Outcome } from "../machine/state.ts";
import { commitsOf, contextOf, diffOf, executorOf, placeJobOf, type Work } from "./work.ts";

/** What decides how tests run, and so can switch them off. */
const RUNNER_FILES =
  /^(package\.json|\.npmrc|makefile|justfile|pyproject\.toml|setup\.cfg|tox\.ini|pytest\.ini|conftest\.py|cargo\.toml|.*\.config\.\w+|tsconfig.*\.json)$/i;
const TESTING = /test|spec|check|verif|lint|fixture|snap|(^|\/)\.?(ci|scripts?|github)\//i;
const MAX_EDITS = 100;

/** It runs as a check does, so that the repository's hooks run, and in the sandbox. */
const COMMIT = `git add --all && { git diff --cached --quiet || {
  git config user.email >/dev/null || set -- -c user.name=tenon -c user.email=tenon@localhost
  git "$@" commit --quiet --message "$subject"; }; }`;

function editsTo(checks: readonly Check[], { files }: Diff): string[] {
  const isNamed = (path: string): boolean => checks.some(({ command }) => command.includes(basename(path)));
  const edits = files.filter(
    ({ path, isNew }) =>
      RUNNER_FILES.test(basename(path)) || (isNew ? isRun(path, checks) : isNamed(path) || TESTING.test(path)),
  );
  return checks.length > 0 ? edits.map(({ path }) => path).slice(0, MAX_EDITS) : [];
}

/** A new file that a check only looks at is the work itself. One that it runs is part of the check. */
const isRun = (path: string, checks: readonly Check[]): boolean =>
  TESTING.test(path) && checks.some(({ command }) => command.includes(basename(path)));

export async function check(work: Work): Promise<Outcome> {
  const [executor, job, context] = [await executorOf(work), placeJobOf(work), contextOf(work)];
  const { checks = [], policy, title, kind } = work.task;
  const own = async (command: string): Promise<CheckResult[]> =>
    policy.autoCommit && job.place.worktree
      ? executor.runChecks({ ...job, checks: [{ command }], isOwn: true }, context)
      : [];
  const subject = kind === "closing" ? "Mend what the review found" : title;
  const [commit] = await own(`subject='${subject.replaceAll("'", "")}'; ${COMMIT}`);
  // Taken first, so that it is of the files that the checks were given.
  const snapshot = await executor.snapshot({ ...job, includes: commitsOf(work) }, context);
  if (commit && !commit.passed)
    return { kind: "check", snapshot, results: [{ ...commit, check: { command: "git commit" } }] };
  const results = await executor.runChecks({ ...job, checks }, context);
  // All was committed, so any new file is what the checks left behind.
  if (checks.length > 0) await own("git clean -dfq :/");
  const checkEdits = results.every(({ passed }) => passed)
    ? editsTo(checks, await diffOf(work, { until: snapshot.tree }))
    : [];
  return { kind: "check", snapshot, results, checkEdits };
}
