import { definePlugin, messageOf, UsageError, type Scope } from "tenon/plugin-api";
import { ImageGeneration, type GeneratedImages, type ImageRequest } from "tenon/plugin-api/image-generation";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { bearer, endpointUrl, parseEvent, send } from "tenon/plugin-api/kit/provider-http";
import { oneLine } from "tenon/plugin-api/kit/text";
import { priceUsage } from "tenon/plugin-api/kit/usage";
import type { ImageBlock, Usage } from "tenon/plugin-api/messages";
import { Models, type Model } from "tenon/plugin-api/models";
import { ProviderError } from "tenon/plugin-api/providers";
import { Redaction } from "tenon/plugin-api/redaction";

interface Completion {
  readonly choices?: readonly {
    readonly message?: {
      readonly content?: string | null;
      readonly images?: readonly { readonly image_url?: { readonly url?: string } }[];
    };
  }[];
  readonly usage?: { readonly prompt_tokens?: number; readonly completion_tokens?: number; readonly cost?: number };
}

const TIMEOUT_MS = 5 * 60_000;
const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;

export default definePlugin((ctx) => {
  ctx.provide(ImageGeneration, {
    generate: (scope, request) =>
      generate(scope, request).catch(async (error: unknown) => {
        throw await redacted(error, scope);
      }),
  });
});

async function generate(scope: Scope, request: ImageRequest): Promise<GeneratedImages> {
  const models = scope.use(Models);
  const model = await models.select(scope, { choice: { model: request.model } });
  // The catalog does not know every model's type, so one without a type is given its chance.
  if ((model.type ?? "image") !== "image" || model.api !== "openai-completions") {
    throw new UsageError(`${fullName(model)} is not an image model.`, {
      code: "not_image_model",
      remedy: "Name one as openrouter/<id>.",
    });
  }
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const signal = request.signal ? AbortSignal.any([request.signal, timeout]) : timeout;
  const endpoint = { ...(await models.authorise(model, signal)), baseUrl: model.baseUrl, scope, signal };
  const url = endpointUrl(model.baseUrl, "/chat/completions");
  const response = await send(endpoint, url, bearer(endpoint.apiKey), JSON.stringify(bodyFor(model, request)));
  const completion: Completion = parseEvent(url.host, await response.text(MAX_RESPONSE_BYTES));

  const message = completion.choices?.[0]?.message;
  const text = message?.content ?? "";
  const images = message?.images?.flatMap(({ image_url: image }) => imageAt(image?.url ?? "")) ?? [];
  if (images.length === 0)
    throw new ProviderError("rejected", `${model.id} made no image. ${oneLine(text, 300)}`.trim());
  return { images, text, usage: usageOf(completion, model) };
}

function bodyFor(model: Model, { prompt, images = [] }: ImageRequest): object {
  const parts = images.map(({ mimeType, data }) => ({
    type: "image_url",
    image_url: { url: `data:${mimeType};base64,${data}` },
  }));
  return {
    model: model.id,
    messages: [{ role: "user", content: [{ type: "text", text: prompt }, ...parts] }],
    modalities: ["image", "text"],
    stream: false,
    ...model.samplingParams,
  };
}

/** Only data URLs count: an address from a model is never fetched. */
function imageAt(url: string): ImageBlock[] {
  const [head, mimeType] = /^data:(image\/[\w.+-]+);base64,/.exec(url) ?? [];
  return head && mimeType ? [{ type: "image", mimeType, data: url.slice(head.length) }] : [];
}

/** Images are not priced by the token, so what OpenRouter says that it charged beats the catalog. */
function usageOf({ usage = {} }: Completion, model: Model): Usage {
  const { prompt_tokens: input = 0, completion_tokens: output = 0, cost: total } = usage;
  const priced = priceUsage({ input, output, cacheRead: 0, cacheWrite: 0 }, model.cost);
  if (typeof total !== "number") return priced;
  const forInput = Math.min(priced.cost.input, total);
  return { ...priced, cost: { ...priced.cost, input: forInput, output: total - forInput, total } };
}

/** Servers quote keys in their errors. */
async function redacted(error: unknown, scope: Scope): Promise<unknown> {
  if (!(error instanceof ProviderError) || !scope.has(Redaction)) return error;
  const { kind, status, retryAfterMs, remedy } = error;
  return new ProviderError(kind, (await scope.load(Redaction)).redact(messageOf(error)), {
    status,
    retryAfterMs,
    remedy,
  });
}
