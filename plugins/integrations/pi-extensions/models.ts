// `ctx.modelRegistry`.
import { Catalog } from "tenon/plugin-api/catalog";
import { Credentials } from "tenon/plugin-api/credentials";
import { fullName } from "tenon/plugin-api/kit/model-names";
import type { InputBlock, ModelMessage } from "tenon/plugin-api/messages";
import { Models, type Model } from "tenon/plugin-api/models";
import type { Extension } from "./extension.ts";
import { blocksOf } from "./shapes.ts";

export type ModelName = Pick<Model, "provider" | "id">;

/** In pi, a user's message may be a bare string. */
export const asMessage = (message: ModelMessage): ModelMessage =>
  message.role === "user" ? { ...message, content: blocksOf(message.content as string | InputBlock[]) } : message;

export async function selectModel({ session: { model }, scope }: Extension, wanted: ModelName): Promise<Model> {
  if (fullName(wanted) === fullName(model)) return model;
  const models = scope.use(Models);
  if (wanted.provider === model.provider) return models.selectBeside(scope, model, wanted.id);
  return models.select(scope, { choice: { provider: wanted.provider, model: wanted.id } });
}

export function modelRegistry(extension: Extension): object {
  const { scope, session } = extension;
  function isUsable({ provider }: Pick<ModelName, "provider">): boolean {
    const entry = scope.use(Catalog).providers(scope).get(provider);
    return (
      provider === session.model.provider ||
      (entry !== undefined && scope.use(Credentials).sourceOf(entry) !== undefined)
    );
  }
  return {
    /** Any id of a provider that has a key is found, as with `--model`. Its traits are looked up when it is used. */
    find: (provider: string, id: string) => (isUsable({ provider }) ? { provider, id, name: id } : undefined),
    hasConfiguredAuth: isUsable,
    async complete(
      wanted: ModelName,
      context: { systemPrompt?: string; messages: ModelMessage[] },
      options: { signal?: AbortSignal } = {},
    ) {
      const { message } = await scope.use(Models).complete({
        model: await selectModel(extension, wanted),
        system: context.systemPrompt ?? "",
        messages: context.messages.map(asMessage),
        tools: [],
        scope,
        signal: options.signal ?? session.closing,
      });
      return message;
    },
  };
}
