import { send } from "tenon/plugin-api/kit/provider-http";
import type { ModelInfo } from "tenon/plugin-api/models";
import type { Endpoint } from "tenon/plugin-api/providers";
import { headersOf, urlOf } from "./endpoint.ts";

interface Listed {
  readonly id: string;
  readonly max_input_tokens?: number | null;
  readonly max_tokens?: number | null;
  /** vLLM. */
  readonly max_model_len?: number;
  /** llama.cpp. */
  readonly meta?: { readonly n_ctx?: number } | null;
}

export async function listModels(endpoint: Endpoint): Promise<ModelInfo[]> {
  const response = await send(endpoint, urlOf(endpoint, "models"), headersOf(endpoint));
  const { data } = JSON.parse(await response.text()) as { data: Listed[] };
  return data.map((model) => ({
    id: model.id,
    contextWindow: model.max_input_tokens || model.max_model_len || model.meta?.n_ctx || undefined,
    maxTokens: model.max_tokens || undefined,
  }));
}
