import { definePlugin, Host } from "tenon/plugin-api";
import { withThinkingPlan } from "tenon/plugin-api/kit/claude";
import type { TurnsBody } from "tenon/plugin-api/kit/claude-turns";
import { bearer, send } from "tenon/plugin-api/kit/provider-http";
import { Apis, ProviderError, type ApiRequest } from "tenon/plugin-api/providers";
import { decodeReply } from "./decode.ts";
import { Destinations } from "./destination.ts";
import { encodeRequest } from "./encode.ts";
import type { Signer } from "./signer.bundle.ts";

export default definePlugin((ctx) => {
  const host = ctx.use(Host);
  const destinations = new Destinations(host.env);
  let signer: Signer | undefined;

  async function authorise(request: ApiRequest, url: URL, body: TurnsBody): Promise<Record<string, string>> {
    if (request.apiKey || request.headers?.["authorization"]) return bearer(request.apiKey);
    const region = await destinations.signingRegion(url);
    if (region === undefined) {
      throw new ProviderError(
        "rejected",
        `${url.origin} is not Bedrock, so your AWS credentials are not used for it.`,
        {
          remedy: "Give it a key with --api-key-env or, if you trust it, name it in AWS_ENDPOINT_URL_BEDROCK_RUNTIME.",
        },
      );
    }
    signer ??= new (await import("./signer.bundle.ts")).Signer(host);
    return signer.headersFor(request, url, region, body);
  }

  ctx.contribute(Apis, "bedrock-converse-stream", {
    async stream(request, reply) {
      const url = await destinations.urlOf(request);
      const response = await withThinkingPlan(request, async (plan) => {
        const body = await encodeRequest(request, plan);
        return send(request, url, await authorise(request, url, body), body.bytes);
      });
      return decodeReply(response, reply, url.host);
    },
  });
});
