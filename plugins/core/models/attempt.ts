import { defineSetting, explain, Settings } from "tenon/plugin-api";
import { NetworkError } from "tenon/plugin-api/http";
import { isLocal } from "tenon/plugin-api/kit/hosts";
import type { Completion, CompletionRequest } from "tenon/plugin-api/models";
import { Apis, ProviderError } from "tenon/plugin-api/providers";
import { Reply } from "./reply.ts";

const IdleTimeout = defineSetting<number | undefined>("httpIdleTimeoutMs");

const REMOTE_IDLE_MS = 5 * 60_000;
/** A model on a CPU can read a long prompt for a very long time without a word. */
const LOCAL_IDLE_MS = 60 * 60_000;

/** One request. Only the reply's own progress restarts the idle timer; keep-alive pings do not. */
export async function attempt(request: CompletionRequest, apiKey: string | undefined): Promise<Completion> {
  const { model, scope, signal, system, tools, messages, thread } = request;
  const url = new URL(model.baseUrl);
  const idleMs = scope.use(Settings).get(IdleTimeout) ?? (isLocal(url.hostname) ? LOCAL_IDLE_MS : REMOTE_IDLE_MS);
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const idle = setTimeout(() => controller.abort(stalled(url.host, idleMs)), idleMs);
  const reply = new Reply(request, () => idle.refresh());
  signal.addEventListener("abort", abort);
  try {
    signal.throwIfAborted();
    const api = await scope.list(Apis).get(model.api)?.load();
    if (!api) throw new ProviderError("rejected", `No plugin speaks the wire format "${model.api}".`);
    const finish = await api.stream(
      { model, scope, system, tools, messages, thread, apiKey, signal: controller.signal },
      reply,
    );
    return { message: reply.finish(finish) };
  } catch (thrown) {
    if (signal.aborted) return { message: reply.abandon("aborted") };
    const error = withoutKey(asProviderError(controller.signal.aborted ? controller.signal.reason : thrown), apiKey);
    return { message: reply.abandon("error", error.message), error };
  } finally {
    clearTimeout(idle);
    signal.removeEventListener("abort", abort);
  }
}

function stalled(host: string, idleMs: number): ProviderError {
  return new ProviderError("transient", `${host} made no progress for ${idleMs / 1000} s.`, {
    remedy: "If the model is only slow, raise the httpIdleTimeoutMs setting.",
  });
}

function asProviderError(thrown: unknown): ProviderError {
  if (thrown instanceof ProviderError) return thrown;
  if (!(thrown instanceof NetworkError)) return new ProviderError("rejected", explain(thrown), { cause: thrown });
  return new ProviderError(thrown.transient ? "transient" : "rejected", thrown.message, {
    remedy: thrown.remedy,
    cause: thrown.cause,
  });
}

/** Servers quote keys in their errors, and errors are stored. */
function withoutKey(error: ProviderError, apiKey: string | undefined): ProviderError {
  if (!apiKey || apiKey.length < 8 || !error.message.includes(apiKey)) return error;
  const { kind, message, status, retryAfterMs, remedy } = error;
  return new ProviderError(kind, message.replaceAll(apiKey, "[key]"), { status, retryAfterMs, remedy });
}
