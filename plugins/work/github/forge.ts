import { codeOf, explain } from "tenon/plugin-api";
import { FORGE_UNAVAILABLE, type Forge, type MergeAnswer, type PullRequest } from "tenon/plugin-api/forge";
import { oneLine } from "tenon/plugin-api/kit/text";
import { ApiError, type Api } from "./api.ts";
import { failureLogs } from "./checks.ts";
import { describe, findListed, getPull, isBehind, publish } from "./pull-requests.ts";
import type { Repositories } from "./repositories.ts";
import { squashMessage } from "./squash-message.ts";

const read = async (api: Api, number: number): Promise<PullRequest> =>
  (await describe(api, await getPull(api, number))).pullRequest;

/** After a server's error or a time-out, the merge may still have happened. */
const mergedNothing = (error: unknown): boolean =>
  error instanceof ApiError ? error.status < 500 && error.status !== 408 : codeOf(error) === FORGE_UNAVAILABLE;

/** Rejects only before the request is sent. */
async function merge(api: Api, pullRequest: PullRequest, nonce: string): Promise<MergeAnswer> {
  const { subject, body } = await squashMessage(api, pullRequest, nonce);
  // The request pins the head but not the base, so the base is looked at as late as can be.
  if (await isBehind(api, pullRequest.base, pullRequest.head))
    return { answer: "refused", reason: `${pullRequest.base} has moved.` };
  const request = { merge_method: "squash", sha: pullRequest.head, commit_title: subject, commit_message: body };
  try {
    type Result = { merged?: boolean; sha?: string; message?: string };
    const { merged, sha, message } = await api.send<Result>("PUT", `pulls/${pullRequest.number}/merge`, request);
    if (merged && sha) return { answer: "merged", commit: sha };
    return { answer: "none", reason: `GitHub took the request, but has not merged: ${message}` };
  } catch (error) {
    return { answer: mergedNothing(error) ? "refused" : "none", reason: explain(error) };
  }
}

async function issues(api: Api): Promise<string> {
  const listed = await api.get<{ number: number; title: string; pull_request?: object }[]>("issues?per_page=100");
  return listed
    .flatMap((issue) => (issue.pull_request ? [] : `#${issue.number} ${oneLine(issue.title, 200)}`))
    .join("\n");
}

export function gitHubForge(repositories: Repositories, restrain: Forge["restrain"]): Forge {
  return {
    async find(repository, branch) {
      const api = await repositories.open(repository);
      const listed = await findListed(api, branch);
      return listed && read(api, listed.number);
    },
    read: async (repository, number) => read(await repositories.open(repository), number),
    async publish(repository, draft) {
      const api = await repositories.open(repository);
      return (await describe(api, await publish(api, draft))).pullRequest;
    },
    failureLogs: async (repository, { head }) => failureLogs(await repositories.open(repository), head),
    merge: (repository, pullRequest, nonce) =>
      repositories
        .open(repository)
        .then((api) => merge(api, pullRequest, nonce))
        .catch((error: unknown) => ({ answer: "refused", reason: explain(error) })),
    async commitMessage(repository, commit) {
      const api = await repositories.open(repository);
      return (await api.get<{ message: string }>(`git/commits/${encodeURIComponent(commit)}`)).message;
    },
    issues: async (repository) => issues(await repositories.open(repository)),
    restrain,
  };
}
