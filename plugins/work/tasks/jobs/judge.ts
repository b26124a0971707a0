import { Decide } from "tenon/plugin-api/decide";
import { shortened } from "tenon/plugin-api/kit/text";
import type { Judgement, Step } from "../machine/state.ts";
import { diffOf, type Work } from "./work.ts";

/** A local model may have to load first. */
const TIMEOUT_MS = 600_000;
const MAX_TEXT = 20_000;

const choice = <const Criteria>(instructions: string, criteria: Criteria) =>
  ({ type: "choice", threshold: 0.7, instructions, criteria }) as const;

const QUESTIONS = {
  verdict: choice("Does the review leave a finding that lies inside the goal? Ignore those that it puts outside.", {
    pass: "No finding inside the goal is left",
    fail: "At least one is left, however small",
  }),
  goal: choice("Is every part of the goal met, by the review and the pull request's body?", {
    met: "All of it is met",
    unmet: "A part is missing, or is put off as a limitation, as out of scope or until later",
  }),
};

const PROGRESS = choice("Compare the review with the previous one.", {
  moving: "A finding was fixed, or the findings are different",
  stuck: "The same findings are all still there",
});

/** The reviewer's word alone passes nothing: a second model reads what the report really says. */
export async function judge(work: Work, { report, unmet }: Step & { kind: "judge" }): Promise<Judgement> {
  const { scope, signal, task } = work;
  const { goalState: goal, reviewed, lastReview, snapshot } = task;
  const canBeStuck = lastReview?.tree === snapshot?.tree;
  if (unmet.length > 0 && !canBeStuck) return { verdict: "fail", reason: "", isMoving: true };
  if (!scope.has(Decide)) return { verdict: "undecided", reason: "No decide plugin is loaded.", isMoving: false };

  const previous = lastReview && {
    previousReview: shortened(lastReview.report, MAX_TEXT),
    changesSince: shortened((await diffOf(work, { since: lastReview.tree })).text, MAX_TEXT),
  };
  const state = { goal, review: shortened(report, MAX_TEXT), pullRequestBody: reviewed?.body, ...previous };
  const questions: typeof QUESTIONS & { progress?: typeof PROGRESS } = {
    ...QUESTIONS,
    ...(previous && { progress: PROGRESS }),
  };
  const request = {
    name: "review",
    state,
    signal,
    timeoutMs: TIMEOUT_MS,
    questions: questions as Required<typeof questions>,
  };
  const decision = await (await scope.load(Decide)).ask(scope, request);
  if (decision.status === "undecided") return { verdict: "undecided", reason: decision.reason, isMoving: false };

  const { verdict, goal: met, progress } = decision.answers;
  const isMoving = previous !== undefined && progress.choice === "moving";
  if (verdict.choice === "fail") return { verdict: "fail", reason: "A finding inside the goal is left.", isMoving };
  if (met.choice === "unmet") return { verdict: "fail", reason: "A part of the goal is not met.", isMoving };
  if (verdict.choice && met.choice)
    return { verdict: "pass", reason: "The goal is met, and no finding is left.", isMoving };
  return { verdict: "undecided", reason: "The decision model was not sure enough.", isMoving };
}
