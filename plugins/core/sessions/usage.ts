// Running totals of what the requests used, so that a report reads no entry.
import type { AssistantMessage } from "tenon/plugin-api/messages";
import type { SessionLibrary, UsageRow } from "tenon/plugin-api/session-library";
import type { Entry } from "tenon/plugin-api/sessions";
import type { Sql } from "./sql.ts";

/** Every time zone's day begins on a quarter of an hour. */
const PERIOD_MS = 15 * 60_000;

const periodOf = (time: number): number => time - (time % PERIOD_MS);

/** A summary does not name its model, so it goes to the one that the session logged last. */
function loggedModel(sql: Sql, session: number): { provider: string; model: string } {
  const text = `
    SELECT body ->> 'provider' AS provider, body ->> 'modelId' AS model FROM entries
    WHERE session = ? AND type = 'model_change' ORDER BY seq DESC LIMIT 1`;
  return sql.get(text, [session]) ?? { provider: "unknown", model: "unknown" };
}

type Reply = Pick<AssistantMessage, "provider" | "model" | "usage">;

/** One that came from the cache, or was never asked, has no usage. */
function decisionIn(data: unknown): Reply | undefined {
  const { model = "", usage } = (data ?? {}) as Partial<Reply>;
  const [provider = "", ...id] = model.split("/");
  return usage && { provider, model: id.join("/"), usage };
}

function replyIn(entry: Entry): Reply | undefined {
  if (entry.type === "custom" && entry.customType === "decision") return decisionIn(entry.data);
  if (entry.type === "custom" && entry.customType === "side_request") return entry.data as AssistantMessage;
  return entry.type === "message" && entry.message.role === "assistant" ? entry.message : undefined;
}

export function countUsage(sql: Sql, session: number, entry: Entry): void {
  const reply = replyIn(entry);
  const usage = entry.type === "compaction" || entry.type === "branch_summary" ? entry.usage : reply?.usage;
  if (!usage) return;
  const { provider, model } = reply ?? loggedModel(sql, session);
  const { input, output, cacheRead, cacheWrite, cost } = usage;
  const text = `
    INSERT INTO usage VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
      requests = requests + 1, input = input + excluded.input, output = output + excluded.output,
      cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write,
      cost = cost + excluded.cost`;
  const amounts = [input, output, cacheRead, cacheWrite, cost.total].map((amount) => amount || 0);
  sql.run(text, [session, periodOf(entry.timestamp), provider, model, ...amounts]);
}

export function usageRows(sql: Sql, filter: Parameters<SessionLibrary["usage"]>[0] = {}): UsageRow[] {
  const { project = null, since = 0, until = Number.MAX_SAFE_INTEGER } = filter;
  const text = `
    SELECT date(period / 1000, 'unixepoch', 'localtime') AS day, project, provider, model, sum(requests) AS requests,
      sum(input) AS input, sum(output) AS output, sum(cache_read) AS cacheRead, sum(cache_write) AS cacheWrite,
      sum(cost) AS cost
    FROM usage JOIN sessions ON key = session
    WHERE period >= @since AND period < @until AND (@project IS NULL OR project = @project)
    GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`;
  return sql.all(text, { project, since: periodOf(since), until });
}
