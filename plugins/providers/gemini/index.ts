import { definePlugin } from "tenon/plugin-api";
import { endpointUrl, send } from "tenon/plugin-api/kit/provider-http";
import { bodiesByThread } from "tenon/plugin-api/kit/request-body";
import { Apis, type ApiRequest } from "tenon/plugin-api/providers";
import { decodeResponse } from "./decode.ts";
import { encodeMessages } from "./encode.ts";
import { optionsOf } from "./options.ts";

function urlOf({ model, stream }: ApiRequest): URL {
  const id = encodeURIComponent(model.id.replace(/^models\//, ""));
  const method = stream ? "streamGenerateContent" : "generateContent";
  const url = endpointUrl(model.baseUrl, `/models/${id}:${method}`, "/v1beta");
  if (stream) url.searchParams.set("alt", "sse");
  return url;
}

export default definePlugin((ctx) => {
  const bodyFor = bodiesByThread();
  ctx.contribute(Apis, "google-generative-ai", {
    searches: true,
    async stream(request, reply) {
      const { model, messages, apiKey } = request;
      const body = await bodyFor(request.thread).build({
        head: `{"contents":[`,
        tail: `],${JSON.stringify(optionsOf(request)).slice(1)}`,
        variant: `${model.provider}/${model.id}`,
        messages,
        encode: (added) => encodeMessages(added, model),
      });
      const url = urlOf(request);
      const response = await send(request, url, apiKey ? { "x-goog-api-key": apiKey } : {}, body);
      return decodeResponse(response, reply, url.host, model.id);
    },
  });
});
