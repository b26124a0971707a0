// The tools that a task's threads get from the harness.
import { searchReports } from "tenon/plugin-api/kit/task-reports";
import type { ToolDeclaration } from "tenon/plugin-api/messages";
import { carriesPullRequest } from "../machine/moves.ts";
import type { TaskRecord, ThreadRole } from "../machine/state.ts";
import { forgeOf, publish, readPullRequest } from "./forge.ts";
import type { Work } from "./work.ts";

const text = (description?: string): object => ({ type: "string", minLength: 1, description });
const list = (items: object, description?: string): object => ({ type: "array", items, description });
const object = (properties: object, required: readonly string[]): ToolDeclaration["parameters"] => ({
  type: "object",
  properties,
  required,
});

const TOOLS = {
  request_decision: {
    description: "Say that the goal cannot be met as it is written. End your turn afterwards.",
    parameters: object(
      {
        problem: text("What cannot be met, and why."),
        options: list(text(), "Each with its cost."),
        recommendation: text(),
      },
      ["problem", "options", "recommendation"],
    ),
  },
  record_goal_items: {
    description: "Mark each numbered item of the goal, all in one call.",
    parameters: object(
      {
        items: list(
          object({ item: { type: "integer" }, met: { type: "boolean" }, evidence: text() }, [
            "item",
            "met",
            "evidence",
          ]),
        ),
      },
      ["items"],
    ),
  },
  conclude_verification: {
    description: "Give your verdict. Then end with what you tried, and how to reproduce any fault.",
    parameters: object({ holds: { type: "boolean", description: "False if you have shown the change wrong." } }, [
      "holds",
    ]),
  },
  conclude_triage: {
    description:
      "decided: you have a way. needs-human: it concerns billing, personal data, revoking a key, or a product choice that " +
      "no past decision answers. repeat: it asks the same as an earlier decision of this task.",
    parameters: object(
      {
        conclusion: { enum: ["decided", "needs-human", "repeat"] },
        way: text("What the thread is to do."),
        grounds: text(),
        items: list(text(), "How the way meets each item of the goal, in order."),
        compromise: {
          type: "boolean",
          description: "True if the way narrows the goal, relaxes a rule or leaves a limitation.",
        },
        repeats: { type: "integer", description: "The earlier decision's number." },
      },
      ["conclusion", "grounds", "compromise"],
    ),
  },
  pull_request: {
    description:
      "publish: push your commits, and open or update this task's pull request. status: read it, with the logs of failed CI.",
    parameters: object(
      { action: { enum: ["publish", "status"] }, title: text(), body: text("What the change now is.") },
      ["action"],
    ),
  },
  send_note: {
    description: "Leave a note for the threads of other tasks.",
    parameters: object({ text: text() }, ["text"]),
  },
  search_reports: {
    description: "Search all tasks' reports and notes.",
    parameters: object({ query: text() }, ["query"]),
  },
};

export function toolsFor(task: TaskRecord, role: ThreadRole): ToolDeclaration[] {
  const isJudged = task.kind !== "closing" || task.policy.review === "end";
  const names: Record<ThreadRole, (keyof typeof TOOLS | false)[]> = {
    worker: ["request_decision", "send_note", "search_reports", carriesPullRequest(task) && "pull_request"],
    reviewer: ["request_decision", "search_reports", isJudged && "record_goal_items"],
    verifier: ["conclude_verification"],
    triage: ["conclude_triage"],
    advisor: [],
  };
  return names[role].flatMap((name) => (name ? [{ name, ...TOOLS[name] }] : []));
}

/** The input has passed the tool's schema. The concluding tools do nothing here: their arguments are the result. */
export async function callTool(work: Work, name: string, input: Readonly<Record<string, unknown>>): Promise<string> {
  const { action, title, body, text: note = "", query = "" } = input as Partial<Record<string, string>>;
  if (name === "search_reports") return searchReports(work.store, query);
  if (name === "send_note") work.store.addNote(work.task.id, note);
  if (name !== "pull_request") return name === "request_decision" ? "Recorded. End your turn now." : "Recorded.";

  const known = await readPullRequest(work);
  const draft = { title: title ?? known?.title ?? work.task.title, body: body ?? known?.body ?? "" };
  if (action === "publish" && known?.state === "merged")
    throw new Error(`#${known.number} has been merged. End your turn.`);
  if (action === "publish")
    return `Published ${(await publish(work, draft)).url}. tenon waits for its CI once you end your turn.`;
  if (!known) return "There is no pull request yet.";
  const [forge, repository] = await forgeOf(work);
  const logs = known.ci === "failed" ? await forge.failureLogs(repository, known) : "";
  return `#${known.number} is ${known.state} at ${known.head}; ${known.mergeability}; CI ${known.ci}.\n${logs}`;
}
