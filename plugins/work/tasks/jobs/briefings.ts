// What a new thread is told.
import { explain } from "tenon/plugin-api";
import { Git } from "tenon/plugin-api/kit/git";
import { shortened } from "tenon/plugin-api/kit/text";
import { goalItems } from "../machine/goal-items.ts";
import { carriesPullRequest } from "../machine/moves.ts";
import { reviewItems } from "../machine/review.ts";
import type { TaskRecord, ThreadRole } from "../machine/state.ts";
import { forgeOf } from "./forge.ts";
import { diffOf, includedIn, type Work } from "./work.ts";

type Sections = Readonly<Record<string, string | false | undefined>>;

const MAX_SECTION = 40_000;
const MAX_REPORTS = 20;

const numbered = (lines: readonly string[]): string => lines.map((line, at) => `${at + 1}. ${line}`).join("\n");

function checksOf({ checks = [] }: TaskRecord): string {
  const lines = checks.map(
    ({ command, exitCode = 0, output, fails }) =>
      `${command}  (${fails ? "must fail" : `exit ${exitCode}`}${output ? `, /${output}/` : ""})`,
  );
  return lines.join("\n");
}

function deliveryOf(work: Work): string | undefined {
  const { task } = work;
  const branch = task.place?.worktree?.branch;
  const merged = includedIn(work).map(({ title, result }) => `${result} (${title})`);
  if (!branch || task.manner === "inspect") return undefined;
  if (task.policy.autoCommit) return "You have a git worktree of your own. What you leave in it is committed for you.";
  return [
    `You have a git worktree of your own, on ${branch}. Commit all your work there, and stay on that branch.`,
    merged.length > 0 && `It must contain these commits, so merge any that it lacks: ${merged.join(", ")}.`,
    carriesPullRequest(task) ? "Then publish it with the pull_request tool, and keep the body true." : "Do not push.",
  ]
    .filter(Boolean)
    .join("\n");
}

function reportsOn({ store }: Work, ids: readonly string[]): string {
  const reports = ids.flatMap((id) => store.reports(id)).toSorted((a, b) => a.id - b.id);
  return reports
    .slice(-MAX_REPORTS)
    .map(({ text }) => shortened(text, 3000))
    .join("\n\n");
}

function summariesOf({ task, store }: Work): string {
  const earlier = task.dependsOn.map((id) => store.get(id)).filter(({ summary }) => summary);
  return earlier.map(({ title, summary = "" }) => `${title}: ${shortened(summary, 6000)}`).join("\n\n");
}

function forWorker(work: Work): Sections {
  const { task, store } = work;
  return {
    "current-state": task.currentState,
    "goal-state": task.goalState,
    checks: checksOf(task),
    "earlier-tasks": summariesOf(work),
    delivery: deliveryOf(work),
    guidance: task.guidance.join("\n\n"),
    notes: store
      .notes()
      .slice(-MAX_REPORTS)
      .map(({ author, text }) => `${author}: ${text}`)
      .join("\n"),
    "review-findings": task.lastReview?.report,
  };
}

async function forReviewer(work: Work): Promise<Sections> {
  const { task, store } = work;
  const common = { "state-before": task.currentState, "goal-items": numbered(reviewItems(task)) };
  if (task.kind === "closing" && task.policy.review === "each") {
    const commits = task.dependsOn
      .map((id) => store.get(id))
      .map((done) => `${done.title}: ${done.mergeCommit ?? done.result ?? "in this directory"}`);
    return { ...common, commits: commits.join("\n"), reports: reportsOn(work, task.dependsOn) };
  }
  const { reviewed, pullRequest, checkEdits: paths = [] } = task;
  const until = task.snapshot?.tree;
  return {
    ...common,
    "checks-that-pass": checksOf(task),
    guidance: task.guidance.join("\n\n"),
    "previous-review": task.lastReview?.report,
    "pull-request":
      reviewed &&
      `#${pullRequest?.number} at ${reviewed.head}. Fail it if the body does not match the change.\n\n${reviewed.title}\n\n${reviewed.body}`,
    verification: task.proof?.verification,
    "earlier-tasks": summariesOf(work),
    "changes-to-checks": paths.length > 0 && (await diffOf(work, { until, paths })).text,
    diff: (await diffOf(work, { until })).text,
  };
}

async function forAdvisor(work: Work): Promise<Sections> {
  const task = work.store.tasks.get(work.task.about ?? "") ?? work.task;
  const dependents = [...work.store.tasks.values()].filter(({ dependsOn }) => dependsOn.includes(task.id));
  return {
    request: task.request?.text,
    "goal-state": task.goalState,
    "goal-items": numbered(goalItems(task.goalState)),
    reports: reportsOn(work, [task.id, ...task.dependsOn, ...dependents.map(({ id }) => id)]),
    "pull-request-body": task.pullRequest?.body,
    diff: (await diffOf(work)).text,
  };
}

/** The repository's AGENTS.md is in its system prompt, as in any session's. */
async function forTriage(work: Work, tree: string | undefined): Promise<Sections> {
  const { task, scope, signal } = work;
  const git = new Git(scope, work.store.root, signal);
  const decisions = task.decisions.map(
    (past) =>
      `Request: ${past.request}\nWay: ${past.way}\nFiles have ${past.tree === tree ? "not " : ""}changed since.`,
  );
  const issues = async (): Promise<string> =>
    forgeOf(work)
      .then(([forge, repository]) => forge.issues(repository))
      .catch(explain);
  return {
    ...(await forAdvisor(work)),
    "earlier-decisions": numbered(decisions),
    issues: task.policy.delivery === "pull-request" && (await issues()),
    commits: await git.ask("log", "-40", "--format=%h %s", task.place?.worktree?.branch ?? "HEAD", "--"),
  };
}

export async function briefingFor(work: Work, role: ThreadRole, tree: string | undefined): Promise<string> {
  const { id, about = id, title } = work.task;
  const sections = await {
    worker: forWorker,
    verifier: forReviewer,
    reviewer: forReviewer,
    advisor: forAdvisor,
    triage: forTriage,
  }[role](work, tree);
  const parts = Object.entries(sections).flatMap(([tag, text]) =>
    text ? [`<${tag}>\n${shortened(text, MAX_SECTION)}\n</${tag}>`] : [],
  );
  return [`Task ${about}: ${title}`, ...parts].join("\n\n");
}
