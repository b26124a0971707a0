import type { Session } from "tenon/plugin-api/agent";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { isRecord } from "tenon/plugin-api/kit/records";
import { LIMITS, type End } from "./sandbox/protocol.ts";

const RECORD = "codemode-store";

/** What scripts have stored on the session's branch, each value as JSON. */
export function storeOf({ log }: Session): Record<string, string> {
  const entry = log.entries.findLast((other) => other.type === "custom" && other.customType === RECORD);
  const data = entry?.type === "custom" && isRecord(entry.data) ? entry.data : {};
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, JSON.stringify(value)]));
}

/** Applies a script's changes to the store as it is now, since another script may have ended meanwhile. */
export function saveChanges(session: Session, changes: End["changes"] = []): void {
  if (changes.length === 0) return;
  const kept = [...new Map([...Object.entries(storeOf(session)), ...changes])].flatMap(([key, json]) =>
    json === null ? [] : [[key, json] as const],
  );
  if (kept.reduce((size, [key, json]) => size + key.length + json.length, 0) > LIMITS.storeTotal)
    throw new Error(`Nothing was stored: the store holds ${LIMITS.storeTotal} characters in all.`);
  const data = Object.fromEntries(kept.map(([key, json]): [string, unknown] => [key, JSON.parse(json)]));
  session.append({ type: "custom", customType: RECORD, data: redacted(session.scope, data), lasting: true });
}
