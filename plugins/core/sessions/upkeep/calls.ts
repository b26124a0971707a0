// Calls that were running when tenon died. Only the user can find out what they did.
import { UsageError } from "tenon/plugin-api";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { Entry } from "tenon/plugin-api/sessions";
import type { Store } from "../directory.ts";
import { readLive } from "../entries.ts";
import { Log } from "../log.ts";
import type { SessionRow } from "../store.ts";
import { isLeased } from "./aside.ts";

const SETTLED = "call_settled";

const OUTCOMES: Readonly<Record<string, string>> = {
  done: "It did all of its work. Do not repeat it.",
  "not-done": "It had no effect.",
  partly: "It did only part of its work.",
  unknown: "What it did could not be found out.",
};

export interface OpenCall {
  readonly session: string;
  readonly call: string;
  readonly tool: string;
  readonly input: string;
}

function openCalls(session: string, entries: readonly Entry[]): OpenCall[] {
  const started = new Set(entries.flatMap((entry) => (entry.type === "tool_start" ? [entry.toolCallId] : [])));
  const open = new Map<unknown, OpenCall>();
  for (const { message } of entries.filter((entry) => entry.type === "message")) {
    if (message.role === "toolResult" && !message.details?.["interrupted"]) open.delete(message.toolCallId);
    if (message.role === "custom" && message.customType === SETTLED) open.delete(message.details?.["toolCallId"]);
    if (message.role !== "assistant") continue;
    for (const { id, name, arguments: input } of message.content.filter((block) => block.type === "toolCall")) {
      if (started.has(id)) open.set(id, { session, call: id, tool: name, input: oneLine(JSON.stringify(input), 100) });
    }
  }
  return [...open.values()];
}

/** The calls of an open session are not interrupted, but running. */
export function interruptedCalls({ sql, storage, directory }: Store, sessions: readonly SessionRow[]): OpenCall[] {
  return sessions
    .filter(({ token }) => !isLeased(storage, directory, token))
    .flatMap(({ id, key, head }) => openCalls(id, readLive(sql, key, head)));
}

/** The sessions of a project that did not end on an answer. */
export function unfinishedSessions({ sql }: Store, project: string): SessionRow[] {
  const text = `
    SELECT s.* FROM sessions s JOIN entries ON seq = head
    WHERE project = ? AND body ->> '$.message.role' IS NOT 'assistant' ORDER BY updated_at DESC`;
  return sql.all(text, [project]);
}

/** Adds the user's finding as a notice. The call's own result stays what it is: interrupted. */
export function settle(
  store: Store,
  session: SessionRow,
  finding: { call: string; outcome: string; note: string },
): void {
  const log = new Log(store, { session });
  try {
    const open = openCalls(log.id, log.entries);
    const found = open.find(({ call }) => call === finding.call);
    if (!found) {
      throw new UsageError(`Session ${log.id} has no interrupted call "${finding.call}" to settle.`, {
        code: "call_not_found",
        remedy: open.length > 0 ? `It has: ${open.map(({ call }) => call).join(", ")}.` : undefined,
      });
    }
    const { call: toolCallId, outcome, note } = finding;
    const content = `The user checked the interrupted ${found.tool} call ${found.input}. ${OUTCOMES[outcome]} ${note}`;
    const notice = { customType: SETTLED, content: content.trim(), details: { toolCallId, outcome } };
    log.append({ type: "message", message: { role: "custom", ...notice, display: true, timestamp: Date.now() } });
  } finally {
    log.close();
  }
}
