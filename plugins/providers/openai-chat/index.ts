import { definePlugin } from "tenon/plugin-api";
import { bearer, endpointUrl, send } from "tenon/plugin-api/kit/provider-http";
import { bodiesByThread } from "tenon/plugin-api/kit/request-body";
import { Apis } from "tenon/plugin-api/providers";
import { compatOf } from "./compat.ts";
import { decodeStream } from "./decode.ts";
import { encodeMessages } from "./encode.ts";
import { listModels } from "./list-models.ts";
import { optionsOf } from "./options.ts";

export default definePlugin((ctx) => {
  const bodyFor = bodiesByThread();
  ctx.contribute(Apis, "openai-completions", {
    listModels,
    async stream(request, reply) {
      const { model, system, messages, apiKey } = request;
      const body = await bodyFor(request.thread).build({
        head: `{"messages":[${system ? JSON.stringify({ role: "system", content: system }) : ""}`,
        tail: `],${JSON.stringify(optionsOf(request)).slice(1)}`,
        variant: `${model.provider}/${model.id}`,
        messages,
        encode: (added, start) => encodeMessages(added, model, messages[start - 1]),
      });
      const { azure } = compatOf(model);
      const url = endpointUrl(model.baseUrl, "/chat/completions", azure ? "/openai/v1" : "/v1");
      const response = await send(request, url, azure && apiKey ? { "api-key": apiKey } : bearer(apiKey), body);
      return decodeStream(response, reply, url.host);
    },
  });
});
