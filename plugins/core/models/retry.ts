import { setTimeout as sleep } from "node:timers/promises";
import { defineSetting, Settings } from "tenon/plugin-api";
import type { Completion, CompletionRequest } from "tenon/plugin-api/models";
import { ProviderError } from "tenon/plugin-api/providers";

interface Policy {
  readonly maxRetries: number;
  readonly baseDelayMs: number;
  readonly maxAgentDelayMs: number;
  readonly maxServerDelayMs: number;
}

const Retry = defineSetting<Policy>("retry");

/** How long to wait before retry number `retry`, counting from 1, or nothing if there is to be none. */
function delayBefore(retry: number, error: ProviderError, policy: Policy): number | undefined {
  if (error.kind !== "transient" || retry > policy.maxRetries) return undefined;
  if (error.retryAfterMs !== undefined)
    return error.retryAfterMs <= policy.maxServerDelayMs ? error.retryAfterMs : undefined;
  // The jitter keeps sessions that failed together from returning together.
  const backoff = Math.min(policy.baseDelayMs * 2 ** (retry - 1), policy.maxAgentDelayMs);
  return Math.round(backoff * (0.75 + Math.random() / 4));
}

export async function withRetries(
  { scope, signal, emit }: CompletionRequest,
  attempt: () => Promise<Completion>,
): Promise<Completion> {
  const policy = scope.use(Settings).get(Retry);
  for (let retries = 0; ; retries++) {
    const completion = await attempt();
    const { message, error } = completion;
    const delayMs = error && delayBefore(retries + 1, error, policy);
    if (!error || delayMs === undefined) {
      const success = !error && message.stopReason !== "aborted";
      if (retries > 0)
        emit?.({ type: "auto_retry_end", success, attempt: retries, ...(error && { finalError: error.message }) });
      return error ? { message, error: withWaitAsRemedy(error) } : completion;
    }
    emit?.({ type: "message_end", message });
    emit?.({
      type: "auto_retry_start",
      attempt: retries + 1,
      maxAttempts: policy.maxRetries,
      delayMs,
      errorMessage: error.message,
    });
    // An abort cuts the wait short, and the next attempt then reports it.
    await sleep(delayMs, undefined, { signal }).catch(() => {});
  }
}

function withWaitAsRemedy(error: ProviderError): ProviderError {
  const { kind, message, status, retryAfterMs, cause } = error;
  if (kind !== "transient" || error.remedy) return error;
  const when = retryAfterMs ? `in ${Math.ceil(retryAfterMs / 1000)} s, as the server asks` : "later";
  return new ProviderError(kind, message, {
    status,
    retryAfterMs,
    cause,
    remedy: `Try again ${when}. -c continues the session.`,
  });
}
