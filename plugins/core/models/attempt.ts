import { defineSetting, explain, Settings, type Scope } from "tenon/plugin-api";
import { NetworkError } from "tenon/plugin-api/http";
import { isLocal } from "tenon/plugin-api/kit/hosts";
import type { Completion, CompletionRequest } from "tenon/plugin-api/models";
import { Apis, ProviderError, ToolProtocols, type Api } from "tenon/plugin-api/providers";
import { Redaction } from "tenon/plugin-api/redaction";
import type { Access } from "./endpoint.ts";
import { Reply } from "./reply.ts";

const Streaming = defineSetting<boolean>("streaming");
const IdleTimeout = defineSetting<number | undefined>("httpIdleTimeoutMs");

const REMOTE_IDLE_MS = 5 * 60_000;
/** A model on a CPU can read a long prompt for a very long time without a word. */
const LOCAL_IDLE_MS = 60 * 60_000;

/** One request. Only the reply's own progress restarts the idle timer; keep-alive pings do not. */
export async function attempt(request: CompletionRequest, authorise: Access): Promise<Completion> {
  const { model, scope, signal, system, tools, messages, prefixChangedAt, thread, webSearch } = request;
  const url = new URL(model.baseUrl);
  const idleMs = scope.use(Settings).get(IdleTimeout) ?? (isLocal(url.hostname) ? LOCAL_IDLE_MS : REMOTE_IDLE_MS);
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const idle = setTimeout(() => controller.abort(stalled(url.host, idleMs)), idleMs);
  const reply = new Reply(request, () => idle.refresh());
  signal.addEventListener("abort", abort);
  let apiKey: string | undefined;
  try {
    signal.throwIfAborted();
    const [api, authorisation] = [await apiFor(request), await authorise(controller.signal)];
    apiKey = authorisation.apiKey;
    const endpoint = { ...authorisation, baseUrl: model.baseUrl, scope, signal: controller.signal };
    const stream = scope.use(Settings).get(Streaming);
    const finish = await api.stream(
      { ...endpoint, model, system, tools, messages, prefixChangedAt, thread, stream, webSearch },
      reply,
    );
    return { message: reply.finish(finish), ...(webSearch && { sources: reply.sources }) };
  } catch (thrown) {
    if (signal.aborted) return { message: reply.abandon("aborted") };
    const error = await redacted(
      asProviderError(controller.signal.aborted ? controller.signal.reason : thrown),
      apiKey,
      scope,
    );
    return { message: reply.abandon("error", error.message), error };
  } finally {
    clearTimeout(idle);
    signal.removeEventListener("abort", abort);
  }
}

async function apiFor({ scope, model: { api: format, toolProtocol = "native" } }: CompletionRequest): Promise<Api> {
  const api = await scope.list(Apis).get(format)?.load();
  const adapt =
    toolProtocol === "native" ? (same: Api): Api => same : await scope.list(ToolProtocols).get(toolProtocol)?.load();
  if (api && adapt) return adapt(api);
  throw new ProviderError(
    "rejected",
    `No plugin speaks the ${api ? `tool protocol "${toolProtocol}"` : `wire format "${format}"`}.`,
  );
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
async function redacted(error: ProviderError, apiKey: string | undefined, scope: Scope): Promise<ProviderError> {
  const { kind, message, status, retryAfterMs, remedy } = error;
  const known = scope.has(Redaction) ? (await scope.load(Redaction)).redact(message) : message;
  // The service passes over keys that read like plain words, but in an error this one is surely the key.
  const clean = apiKey && apiKey.length >= 8 ? known.replaceAll(apiKey, "[key]") : known;
  return clean === message ? error : new ProviderError(kind, clean, { status, retryAfterMs, remedy });
}
