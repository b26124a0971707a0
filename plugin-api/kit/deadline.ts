import ms from "ms";
import { TenonError, UsageError } from "tenon/plugin-api";

const MAX_MS = 2 ** 31 - 1;

/** Aborts `controller` once a `--timeout` has passed. A bare number is seconds. Returns the timer. */
export function startDeadline(
  duration: string | undefined,
  controller: AbortController,
  remedy?: string,
): NodeJS.Timeout | undefined {
  if (duration === undefined) return undefined;
  const parts = duration.trim().split(/(?<=[a-z])\s*(?=\d)/i);
  const total = parts.reduce((sum, part) => sum + ms((/^[\d.]*$/.test(part) ? `${part}s` : part) as ms.StringValue), 0);
  if (!(total > 0 && total <= MAX_MS)) {
    throw new UsageError(`--timeout cannot be "${duration}".`, {
      code: "bad_flag",
      remedy: "Write it like 90s, 10m or 1h30m, up to 24 days.",
    });
  }
  const error = new TenonError(`The run was stopped after ${duration} (--timeout).`, {
    code: "timeout",
    remedy,
  });
  return setTimeout(() => controller.abort(error), total);
}
