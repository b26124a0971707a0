import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

export interface PullRequest {
  readonly number: number;
  readonly url: string;
  readonly state: "open" | "closed" | "merged";
  readonly branch: string;
  /** The branch that it would merge into. */
  readonly base: string;
  /** The commit at the tip of `branch`. */
  readonly head: string;
  readonly title: string;
  readonly body: string;
  /** `behind` if the base has commits that the head lacks. `unknown` while the forge works it out. */
  readonly mergeability: "clean" | "behind" | "conflicting" | "unknown";
  /** Of all the checks on `head`. One that failed makes it `failed`, even while others run. */
  readonly ci: "none" | "pending" | "passed" | "failed";
  readonly failedChecks: readonly string[];
  /** The account that turned auto-merge on. */
  readonly autoMergeBy?: string | undefined;
  readonly merged?: { readonly commit: string; readonly at: string; readonly by: string } | undefined;
}

/** A repository, by a checkout whose `origin` it is. */
export interface ForgeRepository {
  readonly root: string;
  readonly signal?: AbortSignal | undefined;
}

export type MergeAnswer =
  | { readonly answer: "merged"; readonly commit: string }
  /** It is certain that this request merged nothing. */
  | { readonly answer: "refused"; readonly reason: string }
  | { readonly answer: "none"; readonly reason: string };

/** The key of the trailer that carries a merge request's nonce. */
export const MERGE_TRAILER = "Tenon-Merge";

/** The `code` of an error that trying again will not cure: no client, no sign-in, or no such repository. */
export const FORGE_UNAVAILABLE = "forge_unavailable";

/** A host of pull requests. It runs outside the sandbox, with the user's credentials. */
export interface Forge {
  /** The branch's open pull request, or else its latest. */
  find(repository: ForgeRepository, branch: string): Promise<PullRequest | undefined>;
  read(repository: ForgeRepository, number: number): Promise<PullRequest>;
  /** Opens a pull request for a branch that has been pushed, or edits the open one. It never makes a second. */
  publish(
    repository: ForgeRepository,
    draft: Pick<PullRequest, "branch" | "base" | "title" | "body">,
  ): Promise<PullRequest>;
  /** The ends of the logs of the checks that failed. */
  failureLogs(repository: ForgeRepository, pullRequest: PullRequest): Promise<string>;
  /**
   * Sends at most one request for a squash merge, pinned to the head, with the nonce as a trailer. It sends none if
   * the head has fallen behind. Never rejects.
   */
  merge(repository: ForgeRepository, pullRequest: PullRequest, nonce: string): Promise<MergeAnswer>;
  commitMessage(repository: ForgeRepository, commit: string): Promise<string>;
  /** The open issues, one to a line. */
  issues(repository: ForgeRepository): Promise<string>;
  /** Keeps the session that this scope is for from merging, and from the user's credentials. Call it in `setUp`. */
  restrain(scope: Scope): Promise<void>;
}

export const Forge = defineService<Forge>("forge");
