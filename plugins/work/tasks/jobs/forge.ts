// The steps that reach the forge and the remote. They always run here, with the user's credentials.
import { codeOf, explain, TenonError } from "tenon/plugin-api";
import {
  Forge,
  FORGE_UNAVAILABLE,
  type ForgeRepository,
  type MergeAnswer,
  type PullRequest,
} from "tenon/plugin-api/forge";
import { Git, removeWorktree } from "tenon/plugin-api/kit/git";
import { shortened } from "tenon/plugin-api/kit/text";
import { Permissions } from "tenon/plugin-api/permissions";
import type { Reading, TaskRecord } from "../machine/state.ts";
import { contextOf, executorOf, placeJobOf, type Work } from "./work.ts";

export async function forgeOf({ scope, store, signal }: Work): Promise<[Forge, ForgeRepository]> {
  if (!scope.has(Forge)) throw new TenonError("No forge plugin is loaded.", { code: FORGE_UNAVAILABLE });
  return [await scope.load(Forge), { root: store.root, signal }];
}

const gitOf = ({ scope, store, signal }: Work): Git => new Git(scope, store.root, signal);

export async function readPullRequest(work: Work): Promise<PullRequest | undefined> {
  const [forge, repository] = await forgeOf(work);
  const { pullRequest, place, merge, asked } = work.task;
  const branch = place?.worktree?.branch;
  const isPinned = pullRequest && (merge || asked || branch === undefined);
  return isPinned ? forge.read(repository, pullRequest.number) : forge.find(repository, branch ?? "");
}

export async function readGate(work: Work): Promise<Reading> {
  try {
    const [forge, repository] = await forgeOf(work);
    const pullRequest = await readPullRequest(work);
    const git = gitOf(work);
    // The worker has no network of its own, and will need the base.
    if (pullRequest?.mergeability === "behind" || pullRequest?.mergeability === "conflicting")
      await git.exclusively(() => git.run("fetch", "--quiet", "origin"));
    if (!pullRequest?.merged || !work.task.merge) return { pullRequest };
    return {
      pullRequest,
      mergeMessage: await forge.commitMessage(repository, pullRequest.merged.commit).catch(() => undefined),
    };
  } catch (error) {
    const isLasting = codeOf(error) === FORGE_UNAVAILABLE;
    const remedy = isLasting ? '\nTo work on local branches, set orchestrator.delivery to "branch" and replan.' : "";
    return { unreadable: explain(error) + remedy, isLasting };
  }
}

/** It was allowed when the task was made, but a deny rule wins whenever it comes. */
async function denialOf({ scope, signal }: Work): Promise<string | undefined> {
  const request = { name: "tasks", effects: [{ kind: "merge" }], signal } as const;
  return scope.has(Permissions) ? (await (await scope.load(Permissions)).denial(request, scope))?.reason : undefined;
}

export async function requestMerge(work: Work): Promise<MergeAnswer> {
  const [forge, { root }] = await forgeOf(work);
  const { pullRequest, merge } = work.task;
  if (!pullRequest || !merge) return { answer: "refused", reason: "No request is on record." };
  const denial = await denialOf(work);
  if (denial) return { answer: "refused", reason: denial };
  // One at a time, or two that were both up to date would merge without having been checked together.
  return new Git(work.scope, root).exclusively(() =>
    forge.merge({ root }, { ...pullRequest, head: merge.head }, merge.nonce),
  );
}

/** After tenon's own merge. Whatever holds more than was merged is kept, and named in the result. */
export async function cleanUp(work: Work): Promise<string[]> {
  const { task, store } = work;
  const [git, all, kept] = [gitOf(work), [...store.tasks.values()], [] as string[]];
  const family = ({ id }: TaskRecord): TaskRecord[] =>
    all.filter(({ mergeInto }) => mergeInto === id).flatMap((child) => [child, ...family(child)]);
  const { result: head = "", place } = task;
  await git.exclusively(() => git.ask("fetch", "--quiet", "origin"));
  for (const member of [task, ...family(task)]) {
    const reason = member.place && (await removeWorktree(git, member.place, head));
    if (reason) kept.push(reason);
  }
  await git.ask("update-ref", "-d", `refs/tenon/pushed/${place?.worktree?.branch}`);
  const reason = place?.worktree && (await removeRemoteBranch(git, place.worktree.branch, head));
  return reason ? [...kept, reason] : kept;
}

/** Resolves to the reason if the branch is still there. The forge may be deleting it at the same moment. */
async function removeRemoteBranch(git: Git, branch: string, head: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  const remove = (): Promise<string> =>
    git.run("push", "--quiet", `--force-with-lease=${ref}:${head}`, "origin", `:${ref}`);
  try {
    await git.exclusively(remove);
    return undefined;
  } catch (error) {
    const tip = await git.ask("ls-remote", "origin", ref);
    if (tip === "") return undefined;
    return tip && !tip.startsWith(head) ? `origin/${branch} has commits that are not merged.` : explain(error);
  }
}

/** Pushes the task's branch and no other, then opens or edits its pull request. */
export async function publish(work: Work, text: Pick<PullRequest, "title" | "body">): Promise<PullRequest> {
  const [forge, repository] = await forgeOf(work);
  const denial = await denialOf(work);
  if (denial) throw new Error(denial);
  const { branch = "", base = "" } = work.task.place?.worktree ?? {};
  const [git, ref] = [gitOf(work), `refs/heads/${branch}`];
  // Nothing in the worktree is read, since the worker's commands may still be running there.
  const head = await git.run("rev-parse", "--verify", ref);
  // What was last pushed or seen: a commit that somebody else has pushed since is never overwritten.
  const pushed = (await git.commitOf(`refs/tenon/pushed/${branch}`)) ?? "";
  await git.exclusively(() => git.run("fetch", "--quiet", "origin"));
  const remote = (await git.commitOf(`refs/remotes/origin/${branch}`)) ?? "";
  if (remote && remote !== pushed && !(await git.contains(head, remote)))
    throw new Error(`Somebody else has pushed to this branch. Merge origin/${branch} first.`);
  await runPrePush(work, `${ref} ${head} ${ref} ${remote || "0".repeat(head.length)}`);
  await git.exclusively(async () => {
    await git.run("push", "--quiet", `--force-with-lease=${ref}:${remote}`, "origin", `${head}:${ref}`);
    await git.run("update-ref", `refs/tenon/pushed/${branch}`, head);
  });
  const published = await forge.publish(repository, { ...text, branch, base: base.replace(/^origin\//, "") });
  work.onPublished(published);
  return published;
}

/** The push itself runs no hook, since that would be outside the sandbox. So the hook runs first, as a check. */
async function runPrePush(work: Work, line: string): Promise<void> {
  const command = `hook=$(git rev-parse --git-path hooks/pre-push); [ ! -x "$hook" ] || echo ${line} | "$hook" origin origin`;
  const job = placeJobOf(work);
  const atRoot = { ...job, place: { ...job.place, cwd: job.place.directory }, checks: [{ command }], isOwn: true };
  const [result] = await (await executorOf(work)).runChecks(atRoot, contextOf(work));
  if (!result?.passed) throw new Error(`The pre-push hook failed:\n${shortened(result?.output ?? "", 8000)}`);
}
