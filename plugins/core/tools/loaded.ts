import type { Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";

const RECORD = "tools_loaded";
const NONE: readonly string[] = [];

function recorded({ log }: Session): readonly string[] {
  const entry = log.entries.findLast((other) => other.type === "custom" && other.customType === RECORD);
  return entry?.type === "custom" && Array.isArray(entry.data) ? entry.data : NONE;
}

/** The tools that each session has loaded. The log is the truth; this spares each turn a search of it. */
export class LoadedTools {
  readonly #known = new WeakMap<Session, readonly string[]>();

  of(scope: Scope): readonly string[] {
    if (!scope.has(Session)) return NONE;
    const session = scope.use(Session);
    if (!this.#known.has(session)) {
      this.#known.set(session, recorded(session));
      session.subscribe(({ type }) => type === "head_moved" && this.#known.set(session, recorded(session)));
    }
    return this.#known.get(session) ?? NONE;
  }

  change(scope: Scope, names: readonly string[], change: "on" | "off"): void {
    const [session, before] = [scope.use(Session), this.of(scope)];
    const data = change === "on" ? [...new Set([...before, ...names])] : before.filter((name) => !names.includes(name));
    if (data.length === before.length) return;
    session.append({ type: "custom", customType: RECORD, data, lasting: true });
    this.#known.set(session, data);
  }
}
