// A page outlasts its chat, which closes when idle and at a restart. It must not come back in a looser permission mode.
import type { Session } from "tenon/plugin-api/agent";
import type { LiveChat } from "tenon/plugin-api/live";
import { Permissions } from "tenon/plugin-api/permissions";

const RECORD = "web_mode";
const LOOSEST_FIRST: readonly unknown[] = ["auto", "dont-ask", "ask", "plan"];

const currentMode = ({ scope }: Session): string | undefined =>
  scope.has(Permissions) ? scope.use(Permissions).mode(scope) : undefined;

function recordedMode({ log }: Session): unknown {
  const entry = log.entries.findLast((each) => each.type === "custom" && each.customType === RECORD);
  return entry?.type === "custom" ? entry.data : "auto";
}

/** The mode is shown again whenever it is chosen, and in each session that the chat turns to. */
export function recordMode(live: LiveChat): void {
  live.watch(
    (event) => {
      if (event.type !== "view_placed" || event.name !== "mode" || !event.view) return;
      const { session } = live.chat;
      const data = currentMode(session);
      if (data !== recordedMode(session)) session.append({ type: "custom", customType: RECORD, data, lasting: true });
    },
    { keepsOpen: false },
  );
}

export async function restoreMode({ chat }: LiveChat): Promise<void> {
  const [recorded, current] = [recordedMode(chat.session), currentMode(chat.session)];
  if (current && LOOSEST_FIRST.indexOf(recorded) > LOOSEST_FIRST.indexOf(current))
    await chat.submit(`/mode ${String(recorded)}`);
}
