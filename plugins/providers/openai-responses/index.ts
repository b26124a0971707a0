import { definePlugin, messageOf } from "tenon/plugin-api";
import { bearer, endpointUrl, send } from "tenon/plugin-api/kit/provider-http";
import { bodiesByThread } from "tenon/plugin-api/kit/request-body";
import { Apis, type ApiRequest, type Finish, type ReplyWriter } from "tenon/plugin-api/providers";
import { compatOf } from "./compat.ts";
import { decodeResponse } from "./decode.ts";
import { encodeMessages } from "./encode.ts";
import { optionsOf } from "./options.ts";

const SUMMARIES_REFUSED = /verified to generate reasoning summaries/i;

export default definePlugin((ctx) => {
  const bodyFor = bodiesByThread();
  /** OpenAI summarises thinking only for verified organisations, and refuses the whole request of any other. */
  const unverified = new Set<string>();

  async function ask(request: ApiRequest, reply: ReplyWriter): Promise<Finish> {
    const { model, messages, apiKey } = request;
    const options = optionsOf(request, !unverified.has(model.provider));
    const body = await bodyFor(request.thread).build({
      head: `{"input":[`,
      tail: `],${JSON.stringify(options).slice(1)}`,
      variant: `${model.provider}/${model.id}`,
      messages,
      encode: (added) => encodeMessages(added, model),
    });
    const { azure } = compatOf(model);
    const url = endpointUrl(model.baseUrl, "/responses", azure ? "/openai/v1" : "/v1");
    const response = await send(request, url, azure && apiKey ? { "api-key": apiKey } : bearer(apiKey), body);
    return decodeResponse(response, reply, url.host, options.max_output_tokens ?? Infinity);
  }

  ctx.contribute(Apis, "openai-responses", {
    searches: true,
    /** A server has one list of models for both of OpenAI's formats. */
    async listModels(endpoint, id) {
      const chat = await endpoint.scope.list(Apis).get("openai-completions")?.load();
      const baseUrl = endpoint.baseUrl.replace(/\/responses\/?$/, "");
      return (await chat?.listModels?.({ ...endpoint, baseUrl }, id)) ?? [];
    },
    stream: (request, reply) =>
      ask(request, reply).catch((error: unknown) => {
        if (!SUMMARIES_REFUSED.test(messageOf(error))) throw error;
        unverified.add(request.model.provider);
        return ask(request, reply);
      }),
  });
});
