import { definePlugin } from "tenon/plugin-api";
import { bodiesByThread } from "tenon/plugin-api/kit/request-body";
import { Apis } from "tenon/plugin-api/providers";
import { decodeResponse } from "./decode.ts";
import { encodeMessage } from "./encode.ts";
import { explained } from "./failures.ts";
import { listModels } from "./list-models.ts";
import { optionsOf } from "./options.ts";
import { callServer } from "./server.ts";

export default definePlugin((ctx) => {
  const bodyFor = bodiesByThread();
  ctx.contribute(Apis, "ollama-chat", {
    listModels,
    async stream(request, reply) {
      const { model, system, messages } = request;
      const body = await bodyFor(request.thread).build({
        head: `{"messages":[${system ? JSON.stringify({ role: "system", content: system }) : ""}`,
        tail: `],${JSON.stringify(optionsOf(request)).slice(1)}`,
        variant: `${model.provider}/${model.id}`,
        messages,
        encode: (added) => added.map((message) => encodeMessage(message, model)),
      });
      try {
        return await decodeResponse(await callServer(request, "chat", body), reply, model);
      } catch (error) {
        throw explained(error, model);
      }
    },
  });
});
