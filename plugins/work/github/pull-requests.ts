import type { PullRequest } from "tenon/plugin-api/forge";
import { hasStatus, unavailable, type Api } from "./api.ts";
import { checksOf, verdictOf, type Check } from "./checks.ts";

export type Account = { readonly login: string } | null;

interface Listed {
  readonly number: number;
  readonly state: "open" | "closed";
  readonly head: { readonly ref: string; readonly sha: string };
}

/** The parts of GitHub's answer that tenon reads. */
export interface Pull extends Listed {
  readonly html_url: string;
  readonly title: string;
  readonly body: string | null;
  readonly base: { readonly ref: string };
  readonly mergeable: boolean | null;
  readonly merged: boolean;
  readonly merged_at: string | null;
  readonly merged_by: Account;
  /** Before the merge, this is a trial merge. */
  readonly merge_commit_sha: string | null;
  readonly auto_merge: { readonly enabled_by: Account } | null;
  readonly comments: number;
  readonly review_comments: number;
}

export const loginOf = (account: Account): string => account?.login ?? "a deleted account";

export async function getPull(api: Api, number: number): Promise<Pull> {
  return api.get<Pull>(`pulls/${number}`).catch((error: unknown) => {
    throw hasStatus(error, 404) ? unavailable(`${api.name} has no pull request #${number}.`) : error;
  });
}

/** GitHub itself says so only where a rule requires branches to be up to date. */
export async function isBehind(api: Api, base: string, head: string): Promise<boolean> {
  const branch = base.split("/").map(encodeURIComponent).join("/");
  return (await api.get<{ behind_by: number }>(`compare/${branch}...${head}?per_page=1`)).behind_by > 0;
}

async function mergeabilityOf(api: Api, { state, mergeable, base, head }: Pull): Promise<PullRequest["mergeability"]> {
  if (state !== "open") return "unknown";
  if (mergeable === false) return "conflicting";
  if (await isBehind(api, base.ref, head.sha)) return "behind";
  return mergeable ? "clean" : "unknown";
}

export async function describe(api: Api, pull: Pull): Promise<{ pullRequest: PullRequest; checks: Check[] }> {
  const [mergeability, checks] = await Promise.all([mergeabilityOf(api, pull), checksOf(api, pull.head.sha)]);
  const merged = { commit: pull.merge_commit_sha ?? "", at: pull.merged_at ?? "", by: loginOf(pull.merged_by) };
  const pullRequest: PullRequest = {
    number: pull.number,
    url: pull.html_url,
    state: pull.merged ? "merged" : pull.state,
    branch: pull.head.ref,
    base: pull.base.ref,
    head: pull.head.sha,
    title: pull.title,
    body: pull.body ?? "",
    mergeability,
    ...verdictOf(checks),
    autoMergeBy: pull.auto_merge ? loginOf(pull.auto_merge.enabled_by) : undefined,
    merged: pull.merged ? merged : undefined,
  };
  return { pullRequest, checks };
}

/** The open one, or else the latest. A fork's branch of the same name is not this one. */
export async function findListed(api: Api, branch: string): Promise<Listed | undefined> {
  const head = encodeURIComponent(`${api.name.split("/")[0]}:${branch}`);
  const listed = await api.get<Listed[]>(`pulls?head=${head}&state=all&per_page=100`);
  const own = listed.filter((pull) => pull.head.ref === branch);
  return own.find(({ state }) => state === "open") ?? own[0];
}

export async function publish(api: Api, draft: Pick<PullRequest, "branch" | "base" | "title" | "body">): Promise<Pull> {
  const { branch, base, title, body } = draft;
  const edit = ({ number }: Listed): Promise<Pull> => api.send("PATCH", `pulls/${number}`, { title, body });
  const known = await findListed(api, branch);
  if (known?.state === "open") return edit(known);
  try {
    return await api.send<Pull>("POST", "pulls", { head: branch, base, title, body });
  } catch (error) {
    // The request may have worked though its answer was lost, or an earlier one may have just arrived.
    const made = await findListed(api, branch).catch(() => undefined);
    if (made?.state === "open") return edit(made);
    throw error;
  }
}
