import type { Session } from "tenon/plugin-api/agent";
import type { Entry } from "tenon/plugin-api/sessions";

/** The type of the entry that an undo or redo leaves in the log. Its data is the text for the model. */
export const RESTORED = "files_restored";

const told = new WeakSet<Entry>();

export const isPrompt = (entry: Entry): boolean => entry.type === "message" && entry.message.role === "user";

/** Tells the model what has been undone or redone since the last prompt. */
export function tellRestorations(session: Session): void {
  const { entries } = session.log;
  for (const entry of entries.slice(entries.findLastIndex(isPrompt) + 1)) {
    if (entry.type !== "custom" || entry.customType !== RESTORED || told.has(entry)) continue;
    told.add(entry);
    session.tell({ customType: RESTORED, content: String(entry.data) });
  }
}
