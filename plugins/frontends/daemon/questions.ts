// The questions that wait in a server's sessions, for those who answer them from outside.
import { HttpError, readJson } from "tenon/plugin-api/kit/http-routes";
import { LiveChats, type WaitingQuestion } from "tenon/plugin-api/live";
import type { Route } from "tenon/plugin-api/serve";

const ANSWER = { type: "object", properties: { value: { type: "string" }, action: { type: "string" } } };

export const listQuestions: Route = {
  async handle(_, { scope }) {
    const waiting = (await scope.load(LiveChats))
      .list()
      .flatMap(({ chat, door, dialogs }) =>
        dialogs.map((dialog) => ({ ...dialog, sessionId: chat.session.log.id, door })),
      );
    return Response.json(waiting satisfies WaitingQuestion[]);
  },
};

export const answerQuestion: Route = {
  async handle(request, { scope, params: { id = "" } }) {
    const { value, action } = await readJson<{ value?: string; action?: string }>(request, ANSWER, scope);
    if ((await scope.load(LiveChats)).list().some((live) => live.answer(id, value, action)))
      return Response.json({ id, value });
    throw new HttpError(404, `No question ${id} waits for that answer.`, { code: "question_not_found" });
  },
};
