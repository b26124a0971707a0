import { definePlugin, Host } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { Models, type Completion, type CompletionRequest, type Model } from "tenon/plugin-api/models";
import { attempt } from "./attempt.ts";
import { choiceFromFlags } from "./choice.ts";
import { createImageFilter, refusedImages } from "./images.ts";
import { withRetries } from "./retry.ts";
import { selectModel } from "./select.ts";

export default definePlugin((ctx) => {
  const host = ctx.use(Host);
  const keys = new WeakMap<Model, string | undefined>();
  const textOnly = new WeakSet<Model>();
  const withoutImages = createImageFilter();

  async function send(request: CompletionRequest): Promise<Completion> {
    const { model } = request;
    const takesImages = model.input.includes("image") && !textOnly.has(model);
    const messages = takesImages ? request.messages : withoutImages(request.messages);
    const completion = await attempt({ ...request, messages }, keys.get(model));
    if (!completion.error || !refusedImages(completion.error, messages)) return completion;
    host.warn(`${model.id} does not accept images, so they are left out.`);
    textOnly.add(model);
    request.emit?.({ type: "message_end", message: completion.message });
    return send(request);
  }

  ctx.provide(Models, {
    async select(scope, { choice, previous } = {}) {
      const { model, apiKey } = selectModel(scope, choice ?? choiceFromFlags(scope.use(Args), host.env), previous);
      keys.set(model, apiKey);
      return model;
    },
    complete: (request) => withRetries(request, () => send(request)),
  });
});
