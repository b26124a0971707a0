import { relative } from "node:path";
import { messageOf, TenonError } from "tenon/plugin-api";
import type { SessionEvent } from "tenon/plugin-api/events";
import { isInside } from "tenon/plugin-api/kit/paths";
import { addUsage, NO_USAGE } from "tenon/plugin-api/kit/usage";
import type { ToolDetails } from "tenon/plugin-api/messages";
import type { Thread } from "tenon/plugin-api/threads";

export const PERMISSIONS = "builtin:permissions";

/** What a headless run has done so far. */
export class Tally {
  sessionId: string | undefined;
  reply = "";
  readonly #startedAt = Date.now();
  readonly #written = new Set<string>();
  readonly #refusals: NonNullable<ToolDetails["refused"]>[] = [];
  #usage = NO_USAGE;
  #turns = 0;
  /** In dont-ask mode, the user chose the answer beforehand, so a refusal is no failure. */
  expectsRefusals = false;

  add(event: SessionEvent): void {
    if (event.type === "turn_end") this.#turns++;
    this.addWork(event);
  }

  /** Whoever opened an unattended thread deals with its refusals, and files in another checkout are not the run's. */
  addWork(event: SessionEvent, thread?: Thread): void {
    if (event.type === "message_end" && event.message.role === "assistant")
      this.#usage = addUsage(this.#usage, event.message.usage);
    if (event.type === "compaction_end") this.#usage = addUsage(this.#usage, event.result?.usage ?? NO_USAGE);
    if (event.type !== "tool_execution_end") return;
    const { written = [], refused } = event.result.details ?? {};
    if (!thread?.isApart) for (const path of written) this.#written.add(path);
    if (refused && !thread?.unattended) this.addRefusal(refused);
  }

  addRefusal(refused: NonNullable<ToolDetails["refused"]>): void {
    if (!this.expectsRefusals || refused.plugin !== PERMISSIONS) this.#refusals.push(refused);
  }

  /** The model may have answered without what it needed, so a run with a refused call has not succeeded. */
  refusalError(): TenonError | undefined {
    const [first, ...others] = this.#refusals;
    if (!first) return undefined;
    const which = others.length > 0 ? `${others.length + 1} calls were refused, the first` : "A call was refused";
    const remedies = new Set(this.#refusals.flatMap(({ remedy }) => remedy ?? []));
    return new TenonError(`${which} by ${first.plugin}: ${first.reason}`, {
      code: "call_refused",
      remedy: [...remedies].join(" "),
    });
  }

  /** `failure` is what the run threw, if it did. */
  summary(cwd: string, failure: { readonly error: unknown } | undefined): object {
    const known = failure?.error instanceof TenonError ? failure.error : undefined;
    const { cost, ...usage } = this.#usage;
    return {
      type: "summary",
      status: !failure ? "done" : known?.code === "interrupted" ? "interrupted" : "failed",
      sessionId: this.sessionId ?? null,
      reply: this.reply,
      changedFiles: [...this.#written].map((path) => (isInside(cwd, path) ? relative(cwd, path) : path)).toSorted(),
      usage,
      cost: cost.total,
      turns: this.#turns,
      durationMs: Date.now() - this.#startedAt,
      error: failure
        ? { code: known?.code ?? "internal", message: messageOf(failure.error), remedy: known?.remedy }
        : null,
    };
  }
}
