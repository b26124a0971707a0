import type { WaitingQuestion } from "../live.ts";
import type { Scope } from "../scope.ts";
import { Daemon } from "../serve.ts";

/** What the sessions of the project's daemon are asking. Nothing if there is no daemon. */
export async function waitingQuestions(scope: Scope): Promise<WaitingQuestion[] | undefined> {
  const daemon = scope.has(Daemon) ? await scope.load(Daemon) : undefined;
  if (!daemon || !(await daemon.status())) return undefined;
  return (await (await daemon.call("GET /api/questions")).json()) as WaitingQuestion[];
}
