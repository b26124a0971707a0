import type { SessionEvent } from "../events.ts";

/** One line for an event that explains a wait or a change of model. */
export function statusLine(event: SessionEvent): string | undefined {
  if (event.type === "model_fallback") return `Switching from ${event.from} to ${event.to}: ${event.errorMessage}`;
  if (event.type === "provider_stalled" && event.resumesAt !== undefined) {
    return `Waiting ${Math.ceil((event.resumesAt - event.at) / 1000)} s for a limit to reset: ${event.errorMessage}`;
  }
  if (event.type !== "auto_retry_start") return undefined;
  return `Retry ${event.attempt} of ${event.maxAttempts} in ${Math.ceil(event.delayMs / 1000)} s: ${event.errorMessage}`;
}
