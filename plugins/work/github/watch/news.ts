// What is worth telling about a pull request, each thing worded as the next step.
import type { PullRequest } from "tenon/plugin-api/forge";
import { shortened } from "tenon/plugin-api/kit/text";
import type { Check } from "../checks.ts";
import { loginOf, type Account } from "../pull-requests.ts";

/** A review, a comment, or a comment on a line. */
export interface Remark {
  readonly node_id: string;
  readonly html_url: string;
  readonly user: Account;
  readonly author_association: string;
  readonly body?: string;
  readonly state?: string;
  readonly path?: string;
}

export interface Sighting {
  readonly pullRequest: PullRequest;
  readonly checks: readonly Check[];
  /** The workflows that have run for far longer than usual. */
  readonly stalled: readonly string[];
  readonly remarks: readonly Remark[];
}

/** By a key that stays the same for as long as the fact holds. */
export type Facts = ReadonlyMap<string, string>;

function ciNews({ pullRequest: { ci, failedChecks }, checks }: Sighting): string | undefined {
  if (ci === "passed") return "CI passed. Go on with the review or the merge.";
  if (ci !== "failed") return undefined;
  const names = JSON.stringify(failedChecks);
  return checks.some(({ result }) => result === "failed")
    ? `CI failed: ${names}. Find the cause, fix it and push.`
    : `CI was cancelled: ${names}. Start it again.`;
}

function mergeNews({ mergeability, base }: PullRequest): string | undefined {
  if (mergeability === "conflicting") return `It conflicts with ${base}. Merge ${base} in, resolve that and push.`;
  return mergeability === "behind" ? `${base} is ahead. Update the branch.` : undefined;
}

/** Anyone can comment on a public repository, so only the words of those who can write to it reach the model. */
function remarkNews({ user, author_association, body, state, path, html_url }: Remark): string | undefined {
  const isInsider = ["OWNER", "MEMBER", "COLLABORATOR"].includes(author_association);
  const who = isInsider ? loginOf(user) : `${loginOf(user)}, who is no collaborator,`;
  const words = body && isInsider ? ` They wrote: ${JSON.stringify(shortened(body, 2000))}` : ` See ${html_url}`;
  if (state === "APPROVED") return `${who} approved it. It can be merged once CI has passed.`;
  if (state === "CHANGES_REQUESTED") return `${who} asked for changes. Make them, or answer.${words}`;
  if (!body || state === "PENDING") return undefined;
  return `${who} commented${path ? ` on ${JSON.stringify(path)}` : ""}. See whether it needs an answer.${words}`;
}

export function factsOf(sighting: Sighting, before: Facts): Facts {
  const { pullRequest, stalled, remarks } = sighting;
  const { state, head, merged, mergeability } = pullRequest;
  if (merged) return new Map([["end", `It was merged by ${merged.by} as ${merged.commit}. The watch has ended.`]]);
  if (state === "closed") return new Map([["end", "It was closed without a merge. The watch has ended."]]);
  const facts = [
    [`ci ${head}`, ciNews(sighting)],
    // GitHub forgets a conflict while it works out the next answer.
    [`base ${head}`, mergeability === "unknown" ? before.get(`base ${head}`) : mergeNews(pullRequest)],
    ...stalled.map((name) => [
      `stalled ${head} ${name}`,
      `${JSON.stringify(name)} is taking far longer than usual. Look into it.`,
    ]),
    ...remarks.map((remark) => [`remark ${remark.node_id}`, remarkNews(remark)]),
  ];
  return new Map(facts.flatMap(([key = "", text]) => (text ? [[key, text]] : [])));
}

/** A remark that was edited is no news. */
export const newsIn = (facts: Facts, before: Facts): string[] =>
  [...facts].flatMap(([key, text]) =>
    (key.startsWith("remark") ? before.has(key) : before.get(key) === text) ? [] : text,
  );

export function statusOf({ pullRequest: { state, head, ci, mergeability }, checks }: Sighting): string {
  const done = checks.filter(({ result }) => result !== "pending").length;
  const progress = ci === "pending" ? ` (${done} of ${checks.length} checks done)` : "";
  return `It is ${state} at ${head.slice(0, 12)}. CI: ${ci}${progress}. Mergeability: ${mergeability}.`;
}

/** Half as long again as the 90th percentile. Without a history there is no limit. */
export const stallLimit = (durations: readonly number[]): number =>
  1.5 * (durations.toSorted((a, b) => a - b)[Math.ceil(0.9 * durations.length) - 1] ?? Infinity);
