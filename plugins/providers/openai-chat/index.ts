import { definePlugin } from "tenon/plugin-api";
import { endpointUrl, post } from "tenon/plugin-api/kit/provider-http";
import { bodiesByThread } from "tenon/plugin-api/kit/request-body";
import { Apis, type ApiRequest } from "tenon/plugin-api/providers";
import { decodeStream } from "./decode.ts";
import { encodeMessages, encodeTools } from "./encode.ts";

export default definePlugin((ctx) => {
  const bodyFor = bodiesByThread();
  ctx.contribute(Apis, "openai-completions", {
    async stream(request, reply) {
      const { model, system, messages, apiKey } = request;
      const body = bodyFor(request.thread).build({
        head: `{"messages":[${system ? JSON.stringify({ role: "system", content: system }) : ""}`,
        tail: `],${JSON.stringify(optionsOf(request)).slice(1)}`,
        variant: `${model.provider}/${model.id}`,
        messages,
        encode: (added) => encodeMessages(added, model),
      });
      const url = endpointUrl(model.baseUrl, "/chat/completions");
      const response = await post(request, url, apiKey ? { authorization: `Bearer ${apiKey}` } : {}, body);
      return decodeStream(response, reply, url.host);
    },
  });
});

/** As few fields as possible: compatible servers reject those that they do not know. */
function optionsOf({ model, tools }: ApiRequest): object {
  const limitField =
    model.compat?.["maxTokensField"] === "max_completion_tokens" ? "max_completion_tokens" : "max_tokens";
  return {
    model: model.id,
    stream: true,
    stream_options: { include_usage: true },
    [limitField]: model.maxTokens,
    ...(tools.length > 0 && { tools: encodeTools(tools) }),
  };
}
