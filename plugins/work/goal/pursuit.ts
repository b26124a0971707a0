import { defineSetting, explain, Settings, TenonError } from "tenon/plugin-api";
import { RunStopping, Session, type Stopping } from "tenon/plugin-api/agent";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { oneLine } from "tenon/plugin-api/kit/text";
import { Ui } from "tenon/plugin-api/ui";
import { evaluate, type Verdict } from "./evaluate.ts";

export const GOAL = "goal";

const GoalSettings = defineSetting<{ readonly evaluatorModel?: string; readonly maxRounds: number }>("goal");

const unmet = (message: string): Pick<Stopping, "failure"> => ({
  failure: new TenonError(message, {
    code: "goal_unmet",
    remedy: "The goal stays. Send a prompt to go on, or /goal clear.",
  }),
});

/** One session's goal. It is kept in the log, so it follows the branch and comes back with the session. */
export class Pursuit {
  readonly #session: Session;
  #round = 0;

  constructor(session: Session) {
    this.#session = session;
    session.scope.on(RunStopping, async (stopping, scope) =>
      scope.use(Session) === session ? { ...stopping, ...(await this.#check(stopping.signal)) } : undefined,
    );
    session.subscribe(({ type }) => {
      if (type === "agent_settled") this.#round = 0;
      if (type === "head_moved") this.#show();
    });
    this.#show();
  }

  get goal(): string | undefined {
    const entry = this.#session.log.entries.findLast((each) => each.type === "custom" && each.customType === GOAL);
    return entry?.type === "custom" && typeof entry.data === "string" ? entry.data : undefined;
  }

  set(goal: string | undefined): void {
    this.#round = 0;
    this.#session.append({
      type: "custom",
      customType: GOAL,
      data: redacted(this.#session.scope, goal ?? null),
      lasting: true,
    });
    this.#session.emit({ type: "goal_changed", goal: this.goal });
    this.#show();
  }

  get #ui(): Ui | undefined {
    const { scope } = this.#session;
    return scope.has(Ui) ? scope.use(Ui) : undefined;
  }

  #show(): void {
    const { goal } = this;
    this.#ui?.place("status", GOAL, goal && { type: "text", tone: "accent", text: `goal: ${oneLine(goal, 30)}` });
  }

  async #check(signal: AbortSignal): Promise<Partial<Stopping>> {
    const { goal } = this;
    if (goal === undefined) return {};
    const { evaluatorModel, maxRounds } = this.#session.scope.use(Settings).get(GoalSettings);
    let verdict: Verdict;
    try {
      verdict = await evaluate(goal, this.#session, evaluatorModel, signal);
    } catch (error) {
      return unmet(`The goal could not be checked: ${explain(error)}`);
    }
    if (goal !== this.goal) return {};
    const { outcome, reason } = verdict;
    this.#session.emit({ type: "goal_status", goal, met: outcome === "met", reason, round: ++this.#round });
    if (outcome === "met") {
      this.set(undefined);
      this.#ui?.show({ type: "text", tone: "success", text: `The goal is met: ${reason}` });
      return {};
    }
    if (outcome === "blocked") return unmet(`The goal cannot be met without you: ${reason}`);
    if (this.#round > maxRounds)
      return unmet(`The goal is still not met, and goal.maxRounds is ${maxRounds}: ${reason}`);
    return {
      notice: { customType: GOAL, content: `The goal is not met yet: ${reason}\nKeep working until it holds: ${goal}` },
    };
  }
}
