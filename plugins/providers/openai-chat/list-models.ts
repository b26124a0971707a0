import { bearer, endpointUrl, send } from "tenon/plugin-api/kit/provider-http";
import { valueAt } from "tenon/plugin-api/kit/records";
import type { ModelInfo } from "tenon/plugin-api/models";
import type { Endpoint } from "tenon/plugin-api/providers";

interface Listed {
  readonly id: string;
  readonly owned_by?: string;
  /** vLLM. */
  readonly max_model_len?: number;
  readonly context_length?: number;
  readonly context_window?: number;
}

const positive = (value: unknown): number | undefined => (typeof value === "number" && value > 0 ? value : undefined);

/** The standard list has no context windows, so llama.cpp and LM Studio are asked in their own ways too. */
export async function listModels(endpoint: Endpoint): Promise<ModelInfo[]> {
  const get = async (url: URL): Promise<unknown> =>
    JSON.parse(await (await send(endpoint, url, bearer(endpoint.apiKey))).text());
  const url = endpointUrl(endpoint.baseUrl.replace(/\/chat\/completions\/?$/, ""), "/models");
  const extra = (path: string): Promise<unknown> => get(new URL(`../${path}`, url)).catch(() => undefined);

  const listed = (valueAt(await get(url), ["data"]) as Listed[]).filter(({ id }) => !/embed|rerank/i.test(id));
  const models = listed.map(({ id, ...rest }) => ({
    id,
    contextWindow: positive(rest.max_model_len ?? rest.context_length ?? rest.context_window),
  }));
  const owner = listed[0]?.owned_by;
  if (owner === "llamacpp") return withLlamaProperties(models, await extra("props"));
  return owner === "organization_owner" ? withStudioDetails(models, await extra("api/v0/models")) : models;
}

function withLlamaProperties(models: readonly ModelInfo[], properties: unknown): ModelInfo[] {
  const contextWindow = positive(valueAt(properties, ["default_generation_settings", "n_ctx"]));
  const isBlind = contextWindow !== undefined && valueAt(properties, ["modalities", "vision"]) === false;
  return models.map((model) => ({ ...model, contextWindow, ...(isBlind && { input: ["text"] }) }));
}

/** Loaded models come first. The window of one that is not loaded is fixed only when it loads. */
function withStudioDetails(models: readonly ModelInfo[], answer: unknown): ModelInfo[] {
  const details = [valueAt(answer, ["data"]) ?? []].flat();
  const detail = (id: string, key: string): unknown =>
    valueAt(
      details.find((entry) => valueAt(entry, ["id"]) === id),
      [key],
    );
  const isLoaded = ({ id }: ModelInfo): number => Number(detail(id, "state") === "loaded");
  return models
    .map(({ id }): ModelInfo => ({
      id,
      contextWindow: positive(detail(id, "loaded_context_length") ?? detail(id, "max_context_length")),
      ...(detail(id, "type") === "llm" && { input: ["text"] }),
    }))
    .toSorted((a, b) => isLoaded(b) - isLoaded(a));
}
