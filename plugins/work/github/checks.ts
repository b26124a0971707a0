// What CI says of a commit: its check runs, its statuses, and the workflows whose jobs have not all appeared.
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "tenon/plugin-api";
import type { PullRequest } from "tenon/plugin-api/forge";
import { hasStatus, type Api } from "./api.ts";

interface Run {
  readonly id: number;
  readonly name: string;
  readonly status: string;
  readonly conclusion: string | null;
  readonly html_url: string | null;
}

interface CheckRun extends Run {
  readonly app: { readonly slug?: string } | null;
  readonly check_suite: { readonly id: number } | null;
  readonly output: Readonly<Record<"title" | "summary" | "text", string | null>>;
}

export interface WorkflowRun extends Run {
  readonly workflow_id: number;
  readonly check_suite_id?: number;
  readonly event: string;
  readonly created_at: string;
  readonly run_started_at?: string;
  readonly updated_at: string;
}

interface Status {
  readonly context: string;
  readonly state: string;
  readonly description: string | null;
  readonly target_url: string | null;
}

export interface Check {
  readonly name: string;
  readonly result: "pending" | "passed" | "failed" | "cancelled";
  /** What the check says of itself, and where to read more. */
  readonly notes: readonly (string | null)[];
  /** Set for a job of GitHub Actions, which has a log. */
  readonly job?: number | undefined;
  /** Set for a workflow that is still running. */
  readonly workflow?: WorkflowRun;
}

const MAX_LOGS = 5;
const LOG_LENGTH = 6000;

function resultOf({ status, conclusion }: Run): Check["result"] {
  if (status !== "completed") return "pending";
  if (conclusion === "cancelled") return "cancelled";
  return ["success", "neutral", "skipped"].includes(conclusion ?? "") ? "passed" : "failed";
}

/** Without the runs that were started again. One that was skipped takes no other's place. */
function latest<T extends Run>(runs: readonly T[], keyOf: (run: T) => string): T[] {
  const ran = runs.filter(({ conclusion }) => conclusion !== "skipped").toSorted((a, b) => a.id - b.id);
  const newest = new Map(ran.map((run) => [keyOf(run), run.id]));
  return runs.filter((run) => run.id >= (newest.get(keyOf(run)) ?? 0));
}

const isJob = ({ app }: CheckRun): boolean => app?.slug === "github-actions";

function combine(runs: readonly CheckRun[], workflows: readonly WorkflowRun[], statuses: readonly Status[]): Check[] {
  const current = latest(workflows, ({ workflow_id, event }) => `${workflow_id} ${event}`);
  const replaced = new Set(workflows.filter((run) => !current.includes(run)).map((run) => run.check_suite_id));
  const withJobs = new Set(runs.map((run) => run.check_suite?.id));
  // Two workflows may each have a job of one name, so a job is replaced only with its workflow.
  const kept = latest(runs, (run) => (isJob(run) ? `${run.id}` : `${run.app?.slug} ${run.name}`));
  return [
    ...kept
      .filter((run) => !replaced.has(run.check_suite?.id ?? 0))
      .map((run) => ({
        name: run.name,
        result: resultOf(run),
        notes: [run.conclusion, run.html_url, run.output.title, run.output.summary, run.output.text],
        job: isJob(run) ? run.id : undefined,
      })),
    ...current
      .filter((run) => run.status !== "completed" || !withJobs.has(run.check_suite_id))
      .map((run) => ({ name: run.name, result: resultOf(run), notes: [run.conclusion, run.html_url], workflow: run })),
    ...statuses.map(({ context, state, description, target_url }): Check => ({
      name: context,
      result: state === "success" ? "passed" : state === "pending" ? "pending" : "failed",
      notes: [state, target_url, description],
    })),
  ];
}

export async function checksOf(api: Api, commit: string): Promise<Check[]> {
  const [runs, workflows, statuses] = await Promise.all([
    api.all<CheckRun>(`commits/${commit}/check-runs?filter=latest`, "check_runs"),
    api.all<WorkflowRun>(`actions/runs?head_sha=${commit}`, "workflow_runs").catch((error: unknown) => {
      // Actions may be off, or closed to this token.
      if (hasStatus(error, 403, 404) && !/rate limit/i.test(messageOf(error))) return [];
      throw error;
    }),
    api.all<Status>(`commits/${commit}/status`, "statuses"),
  ]);
  return combine(runs, workflows, statuses);
}

const hasFailed = ({ result }: Check): boolean => result === "failed" || result === "cancelled";

export function verdictOf(checks: readonly Check[]): Pick<PullRequest, "ci" | "failedChecks"> {
  const failedChecks = [...new Set(checks.filter(hasFailed).map(({ name }) => name))];
  if (failedChecks.length > 0) return { ci: "failed", failedChecks };
  if (checks.length === 0) return { ci: "none", failedChecks };
  return { ci: checks.some(({ result }) => result === "pending") ? "pending" : "passed", failedChecks };
}

/** Up to the last error, since a job's clean-up comes after it. */
function endOf(log: string): string {
  const error = log.lastIndexOf("##[error]");
  const end = error < 0 ? -1 : log.indexOf("\n", error);
  const tail = log.slice(0, end < 0 ? undefined : end).slice(-4 * LOG_LENGTH);
  return stripVTControlCharacters(tail.replace(/^\uFEFF?\d{4}-\d\d-\d\dT\S+Z /gm, "")).slice(-LOG_LENGTH);
}

export async function failureLogs(api: Api, commit: string): Promise<string> {
  const failed = (await checksOf(api, commit)).filter(hasFailed);
  // One failure cancels the rest of a matrix, and only its log says why.
  const first = failed.toSorted((a, b) => b.result.localeCompare(a.result)).slice(0, MAX_LOGS);
  const sections = first.map(async ({ name, notes, job }) => {
    const log =
      job &&
      (await api.text(`actions/jobs/${job}/logs`).then(endOf, (error: unknown) => `No log: ${messageOf(error)}`));
    return [`## ${name}`, notes.filter(Boolean).join("\n").slice(0, LOG_LENGTH), log]
      .filter(Boolean)
      .join("\n")
      .toWellFormed();
  });
  const more = failed.length > MAX_LOGS ? [`${failed.length - MAX_LOGS} more checks failed.`] : [];
  return [...(await Promise.all(sections)), ...more].join("\n\n");
}
