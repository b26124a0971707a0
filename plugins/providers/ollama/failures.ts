import type { Model } from "tenon/plugin-api/models";
import { ProviderError } from "tenon/plugin-api/providers";

const OVERFLOW = /(exceeds|longer than) the context length|exceeded max context length/i;
const NO_MEMORY = /requires more system memory|out of memory/i;
const NO_MODEL = /model .* not found/i;

export function overflow(message: string, { contextWindow }: Model): ProviderError {
  const remedy = `The window is ${contextWindow} tokens. Start a new session or, if the model has more, raise --context-window.`;
  return new ProviderError("overflow", message, { remedy });
}

/** Gives the failures that are particular to Ollama their kind and remedy. */
export function explained(error: unknown, model: Model): unknown {
  if (!(error instanceof ProviderError)) return error;
  const { message, status } = error;
  const rejected = (remedy: string): ProviderError => new ProviderError("rejected", message, { status, remedy });
  if (OVERFLOW.test(message)) return overflow(message, model);
  if (NO_MODEL.test(message)) return rejected(`To download it, run \`ollama pull ${model.id}\`.`);
  if (!NO_MEMORY.test(message)) return error;
  return rejected(`Use a smaller model, or a --context-window below ${model.contextWindow}.`);
}
