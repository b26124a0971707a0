import type { Session } from "tenon/plugin-api/agent";

const RECORD = "chat_choices";

type Values = Readonly<Record<string, unknown>>;

function recordedIn({ log }: Session): Values {
  const entry = log.entries.findLast((each) => each.type === "custom" && each.customType === RECORD);
  return entry?.type === "custom" ? { ...(entry.data as Values) } : {};
}

/** What a chat's user has chosen, kept in the log of each session that the chat turns to. */
export class Choices {
  readonly #made: Record<string, string> = {};

  get(name: string, session: Session): string | undefined {
    const value = this.#made[name] ?? recordedIn(session)[name];
    return typeof value === "string" ? (this.#made[name] = value) : undefined;
  }

  set(name: string, value: string, session: Session): void {
    this.#made[name] = value;
    this.record(session);
  }

  /** A record is lost when the session moves to another branch, so this is called again for each run. */
  record(session: Session): void {
    const made = Object.entries(this.#made);
    if (made.length === 0) return;
    const recorded = recordedIn(session);
    if (made.some(([name, value]) => recorded[name] !== value))
      session.append({ type: "custom", customType: RECORD, data: { ...recorded, ...this.#made }, lasting: true });
  }
}
