import { definePlugin } from "tenon/plugin-api";
import { withThinkingPlan } from "tenon/plugin-api/kit/claude";
import { send } from "tenon/plugin-api/kit/provider-http";
import { Apis } from "tenon/plugin-api/providers";
import { compatOf } from "./compat.ts";
import { decodeReply } from "./decode.ts";
import { encodeRequest } from "./encode.ts";
import { headersOf, urlOf } from "./endpoint.ts";
import { listModels } from "./list-models.ts";

export default definePlugin((ctx) => {
  ctx.contribute(Apis, "anthropic-messages", {
    listModels,
    searches: true,
    async stream(request, reply) {
      const url = urlOf(request, "messages");
      const headers = headersOf(request, compatOf(request.model).bearerAuth);
      const response = await withThinkingPlan(request, async (plan) =>
        send(request, url, headers, await encodeRequest(request, plan)),
      );
      return decodeReply(response, reply, url.host);
    },
  });
});
