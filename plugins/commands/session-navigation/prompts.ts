import type { Session } from "tenon/plugin-api/agent";
import { pathTo } from "tenon/plugin-api/kit/live-entries";
import { oneLine, textOf } from "tenon/plugin-api/kit/text";
import { localTime } from "tenon/plugin-api/kit/time";
import type { Entry } from "tenon/plugin-api/sessions";
import { Ui } from "tenon/plugin-api/ui";

export const headOf = ({ log }: Session): string | null => log.entries.at(-1)?.id ?? null;

/** What the user typed, if the entry is a prompt. */
export const promptIn = (entry: Entry): string | undefined =>
  entry.type === "message" && entry.message.role === "user" ? textOf(entry.message.content) : undefined;

export interface EarlierPrompt {
  readonly entry: Entry;
  readonly text: string;
}

/** Has the user pick a prompt of the present branch, compacted ones included. */
export async function pickPrompt(
  session: Session,
  title: string,
  signal: AbortSignal,
): Promise<EarlierPrompt | undefined> {
  const ui = session.scope.use(Ui);
  const path = pathTo(session.log.tree(), headOf(session));
  const choices = path.flatMap((entry) => {
    const text = promptIn(entry);
    if (text === undefined) return [];
    return [{ value: entry.id, label: oneLine(text, 200) || "(an image)", detail: localTime(entry.timestamp) }];
  });
  if (choices.length === 0) ui.show("This session has no prompt yet.");
  const picked =
    choices.length > 0 ? await ui.pick({ title, choices, current: choices.at(-1)?.value, signal }) : undefined;
  const entry = path.find(({ id }) => id === picked?.value);
  return entry && { entry, text: promptIn(entry) ?? "" };
}
