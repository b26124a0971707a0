import { basename } from "node:path";
import { Settings } from "tenon/plugin-api";
import { Git } from "tenon/plugin-api/kit/git";
import type { Diff } from "tenon/plugin-api/task-executor";
import { OrchestratorSettings, type Check, type CheckResult } from "tenon/plugin-api/tasks";
import type { Outcome } from "../machine/state.ts";
import { commitsOf, contextOf, diffOf, executorOf, placeJobOf, type Work } from "./work.ts";

/** What decides how tests run, and so can switch them off. */
const RUNNER_FILES =
  /^(package\.json|\.npmrc|makefile|justfile|pyproject\.toml|setup\.cfg|tox\.ini|pytest\.ini|conftest\.py|cargo\.toml|.*\.config\.\w+|tsconfig.*\.json)$/i;
const TESTING = /test|spec|check|verif|lint|fixture|snap|(^|\/)\.?(ci|scripts?|github)\//i;
const SCRIPT = /\.(sh|bash|zsh|mk)$/i;
/** Where a check's command may go on to name what it really runs. */
const CALLERS = ["*.sh", "*.mk", "*makefile", "*justfile", "*package.json"].map((glob) => `:(icase)${glob}`);
const MAX_EDITS = 100;
const MAX_NAMES = 2000;

/** With these marks, git would pass over an edit to a file. A sparse checkout drops its own mark by itself. */
const UNHIDE = `unmark() { git ls-files -z :/ | git update-index -z "$1" --stdin; }; unmark --no-assume-unchanged
  test "$(git config --bool core.sparseCheckout)" = true || unmark --no-skip-worktree`;
const INSTALLED = ["node_modules", ".venv", "venv", "vendor", "/target"];
const CLEARED = "Git-ignored files are not delivered, so they were removed before this check ran.";

/** It runs as a check does, so that the repository's hooks run, and in the sandbox. Python's caches are no work. */
const COMMIT = `git clean -dfq ':(top,glob)**/__pycache__/**'
git add --all && { git diff --cached --quiet || {
  git config user.email >/dev/null || set -- -c user.name=tenon -c user.email=tenon@localhost
  git "$@" commit --quiet --message "$subject"; }; }`;

/** The names of the changed files that a script or a runner's file mentions. */
async function calledIn({ scope, store, signal }: Work, tree: string, { files }: Diff): Promise<Set<string>> {
  const names = files.flatMap(({ path, isNew }) => (!isNew && /\w\.\w+$/.test(path) ? [basename(path)] : []));
  if (names.length === 0) return new Set();
  const patterns = names.slice(0, MAX_NAMES).flatMap((name) => ["-e", name]);
  const bare = ["-hoFw", "--text", "--no-color", "--no-line-number", "--no-column"];
  const found = await new Git(scope, store.root, signal).ask("grep", ...bare, ...patterns, tree, "--", ...CALLERS);
  return new Set(found?.split("\n"));
}

/** Those that a command names come first, so that no number of other edits pushes them out. */
async function editsTo(work: Work, checks: readonly Check[], tree: string): Promise<string[]> {
  if (checks.length === 0) return [];
  const diff = await diffOf(work, { until: tree });
  const called = await calledIn(work, tree, diff);
  const isNamed = (path: string): boolean => checks.some(({ command }) => command.includes(basename(path)));
  const isUsed = (path: string): boolean =>
    isNamed(path) || TESTING.test(path) || SCRIPT.test(path) || called.has(basename(path));
  const edits = diff.files
    .filter(({ path, isNew }) => RUNNER_FILES.test(basename(path)) || (isNew ? isRun(path, checks) : isUsed(path)))
    .map(({ path }) => path);
  return [...new Set([...edits.filter(isNamed), ...edits])].slice(0, MAX_EDITS);
}

/**
 * Leaves the commit's files, and what the set-up command makes of them. Without such a command nothing could install
 * the dependencies again, so they stay. Resolves to nothing if there was nothing to remove.
 */
async function clearIgnored(work: Work): Promise<CheckResult | undefined> {
  const [executor, job, context] = [await executorOf(work), placeJobOf(work), contextOf(work)];
  const { setUp, hosts } = work.scope.use(Settings).get(OrchestratorSettings);
  const own = { ...job, hosts, place: { ...job.place, cwd: job.place.directory }, isOwn: true };
  const run = async (command: string): Promise<CheckResult | undefined> =>
    (await executor.runChecks({ ...own, checks: [{ command }] }, context))[0];
  const kept = setUp === undefined ? INSTALLED.map((name) => ` -e ${name}`).join("") : "";
  const cleaning = await run(`git clean -dfx${kept}`);
  if (cleaning?.passed && cleaning.output === "") return undefined;
  return cleaning?.passed && setUp !== undefined ? run(setUp) : cleaning;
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
  const isFinal = kind === "closing" && policy.autoCommit === true && job.place.worktree !== undefined;
  const [commit] = await own(`${isFinal ? UNHIDE : ""}\nsubject='${subject.replaceAll("'", "")}'; ${COMMIT}`);
  // A branch that has lost its base would undo commits that the reviewer's diff does not show.
  const includes = [...commitsOf(work), ...(policy.autoCommit && policy.base ? [policy.base] : [])];
  // Taken first, so that it is of the files that the checks were given.
  const snapshot = await executor.snapshot({ ...job, includes }, context);
  if (commit && !commit.passed)
    return { kind: "check", snapshot, results: [{ ...commit, check: { command: "git commit" } }] };
  const clearing = isFinal && checks.length > 0 ? await clearIgnored(work) : undefined;
  if (clearing && !clearing.passed) return { kind: "check", snapshot, results: [clearing] };
  const results = (await executor.runChecks({ ...job, checks }, context)).map((result) =>
    clearing && !result.passed ? { ...result, output: `${result.output}\n${CLEARED}` } : result,
  );
  // All was committed, so any new file is what the checks left behind.
  if (checks.length > 0) await own("git clean -dfq :/");
  const checkEdits = results.every(({ passed }) => passed) ? await editsTo(work, checks, snapshot.tree) : [];
  return { kind: "check", snapshot, results, checkEdits };
}
