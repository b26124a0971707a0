// Permission questions that wait in the daemon, answered from another terminal.
import { TenonError, type Scope } from "tenon/plugin-api";
import { printReport } from "tenon/plugin-api/kit/report";
import { viewText } from "tenon/plugin-api/kit/view-text";
import { waitingQuestions } from "tenon/plugin-api/kit/waiting-questions";
import type { WaitingQuestion } from "tenon/plugin-api/live";
import { Daemon } from "tenon/plugin-api/serve";
import { REFUSE } from "./answers.ts";

type Request = Extract<WaitingQuestion, { kind: "select" }>;

export async function waitingRequests(scope: Scope): Promise<Request[]> {
  const questions = (await waitingQuestions(scope)) ?? [];
  return questions.filter((question) => question.kind === "select").filter(({ options }) => options.includes(REFUSE));
}

export function requestText({ id, sessionId, title, view = "", detail = "" }: Request): string {
  const how = `tenon permissions approve --request ${id}, or revoke --request ${id}`;
  return `\n${viewText({ type: "group", title: `Session ${sessionId} asks: ${title}`, children: [view, detail, how] })}\n`;
}

export async function answerRequest(scope: Scope, id: string, value: string): Promise<void> {
  const request = (await waitingRequests(scope)).find((waiting) => waiting.id === id);
  if (!request?.options.includes(value)) {
    throw new TenonError(request ? "That request can only be allowed once." : `No request ${id} is waiting.`, {
      code: "question_not_found",
      remedy: "See `tenon permissions list`.",
    });
  }
  await scope.use(Daemon).call(`POST /api/questions/${id}`, { value });
  printReport(scope, { id, answer: value }, `${request.title} ${value}.\n`);
}
