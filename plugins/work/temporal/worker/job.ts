// One attempt at a job: the local executor does the work, in a worktree that is given the coordinator's files.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import pLimit from "p-limit";
import { TenonError } from "tenon/plugin-api";
import { Agent, type Session } from "tenon/plugin-api/agent";
import { submoduleWithWork } from "tenon/plugin-api/kit/git";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { ancestors, isInside } from "tenon/plugin-api/kit/paths";
import { Models } from "tenon/plugin-api/models";
import { LocalExecutor, type JobContext, type TaskExecutor } from "tenon/plugin-api/task-executor";
import type { CheckResult, Place } from "tenon/plugin-api/tasks";
import { checkNames, removeRefs, SharedWorktree } from "../files.ts";
import { isThread, type Assignment, type Job, type Result } from "../protocol.ts";
import type { Clone } from "./clone.ts";
import type { Link } from "./link.ts";
import { Reporter } from "./reporter.ts";

/** Makes the job's directory in this machine's worktree. The sandbox may write there, so no `..` or link may lead out. */
function cwdIn(directory: string, theirs: Place): string {
  const cwd = join(directory, relative(theirs.directory, theirs.cwd));
  const existing = ancestors(cwd).find((path) => existsSync(path)) ?? cwd;
  if (!isInside(realpathSync(directory), realpathSync(existing)))
    throw new TenonError(`${theirs.cwd} is outside the task's worktree.`, { code: "bad_message" });
  mkdirSync(cwd, { recursive: true });
  return cwd;
}

/** Stands in for the session that owns the task. Its model has this machine's server and key. */
async function openParent({ scope }: Clone, { job, model, settings: given }: Assignment): Promise<Session> {
  // Picked one by one, since whoever can start a workflow can send any.
  const { orchestrator, permissions: rules } = given;
  const permissions = rules && { permissions: { deny: rules.deny, ask: rules.ask } };
  const settings = { orchestrator: { checkTimeoutMs: orchestrator.checkTimeoutMs }, ...permissions };
  const parent = await (await scope.load(Agent)).open({ target: { kind: "memory" }, settings });
  if (!isThread(job) || job.model !== undefined) return parent;
  try {
    const same = await scope.use(Models).selectBeside(parent.scope, parent.model, fullName(model));
    parent.model = same.reasoning ? { ...same, thinkingLevel: model.thinkingLevel } : same;
    return parent;
  } catch (error) {
    await parent.close();
    throw error;
  }
}

/** Resolves to its result if it failed over work that a thread can still mend. Before any work, that fails the task. */
async function setUp(
  local: TaskExecutor,
  job: Job,
  given: Assignment,
  context: JobContext,
): Promise<CheckResult | undefined> {
  if (!given.setUp || (isThread(job) && job.isolated)) return undefined;
  const { command, hosts } = given.setUp;
  const place = { ...job.place, cwd: job.place.directory };
  const isUntouched =
    given.files.head === place.worktree?.start && (await local.snapshot(job, context)).uncommitted.length === 0;
  const own = { taskId: job.taskId, attempt: job.attempt, place, hosts, checks: [{ command }], isOwn: true };
  const [result] = await local.runChecks(own, context);
  if (!result || result.passed) return undefined;
  if (!isUntouched) return result;
  throw new TenonError(`The set-up command failed on a worker:\n${result.output}`, { code: "set_up_failed" });
}

async function perform(local: TaskExecutor, job: Job, given: Assignment, context: JobContext): Promise<Result> {
  const failure = await setUp(local, job, given, context);
  if (!isThread(job)) return failure && !job.isOwn ? [failure] : local.runChecks(job, context);
  const note = failure && `The set-up command, ${failure.check.command}, now fails:\n${failure.output}`;
  // The worktree is already a copy, and for an isolated thread nothing of it is sent back.
  return local.runThread(
    { ...job, isolated: false, message: [job.message, note].filter(Boolean).join("\n\n") },
    context,
  );
}

/** They run one at a time, since the coordinator's checks for one could not be told from another's. */
function toolsOf(
  local: TaskExecutor,
  clone: Clone,
  place: Place,
  reporter: Reporter,
  context: JobContext,
): JobContext["callTool"] {
  const inTurn = pLimit(1);
  async function callTool(name: string, input: Readonly<Record<string, unknown>>): Promise<string> {
    let step = await reporter.call("tool", { name, input });
    while ("checks" in step) {
      const cwd = cwdIn(place.directory, step.checks.place);
      step = await reporter.call(
        "checked",
        await local.runChecks({ ...step.checks, place: { ...place, cwd } }, context),
      );
    }
    return step.text;
  }
  return (name, input) =>
    inTurn(callTool, name, input).catch(async (error: unknown) => {
      // A refusal to publish names commits to merge.
      await clone.fetchBase(place);
      throw error;
    });
}

async function work(clone: Clone, link: Link, given: Assignment, made: Place, outer: JobContext): Promise<void> {
  const local = await clone.scope.load(LocalExecutor);
  const worktree = new SharedWorktree(local, { ...given.job, place: made }, { ...outer, signal: link.lost });
  await worktree.receive(given.files);
  const place = { ...made, cwd: cwdIn(made.directory, given.job.place) };
  const job = { ...given.job, place };
  const isCopy = isThread(job) && job.isolated;
  const reporter = new Reporter(link, outer.scope, given.files, async () =>
    isCopy ? given.files : worktree.send(given.ref),
  );
  const context = { ...outer, onActivity: reporter.onActivity };
  try {
    const result = await perform(local, job, given, {
      ...context,
      callTool: toolsOf(local, clone, place, reporter, context),
    });
    link.stop.throwIfAborted();
    const nested = await submoduleWithWork(clone.git.at(place.directory));
    if (nested && !isCopy) {
      const remedy = "Run this task with --executor local.";
      throw new TenonError(`Changes in the submodule ${relative(place.directory, nested)} cannot leave the worker.`, {
        code: "submodule_changed",
        remedy,
      });
    }
    await reporter.call("finish", result);
  } catch (error) {
    await reporter.call("report", null).catch(() => {});
    throw link.stop.aborted ? link.stop.reason : error;
  } finally {
    reporter.close();
  }
}

export async function runJob(clone: Clone, link: Link, say: (text: string) => void): Promise<void> {
  const given = await link.call("start", null);
  checkNames(given.ref);
  const title = isThread(given.job) ? given.job.label : `checks of ${given.job.taskId}`;
  say(`Started: ${title}`);
  const parent = await openParent(clone, given);
  const context = {
    scope: parent.scope,
    signal: link.stop,
    onActivity: (): void => {},
    callTool: async (): Promise<string> => "",
  };
  try {
    await clone.inWorktree(given, context, (place) => work(clone, link, given, place, context));
    say(`Finished: ${title}`);
  } finally {
    await parent.close();
    // The coordinator may be dead, or may have cleared the job's refs before this one was pushed.
    if (link.lost.aborted) await removeRefs(clone.git, given.ref.replace(/\w+$/, "*"));
  }
}
