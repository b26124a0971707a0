import { definePlugin } from "tenon/plugin-api";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { Models } from "tenon/plugin-api/models";
import { Routes } from "tenon/plugin-api/serve";
import { Completions, DEFAULT_MODEL } from "./completions.ts";

const listed = (id: string, owner: string): object => ({ id, object: "model", created: 0, owned_by: owner });

export default definePlugin((ctx) => {
  const completions = new Completions();
  ctx.contribute(Routes, "POST /v1/chat/completions", {
    handle: (request, context) => completions.handle(request, context),
  });
  ctx.contribute(Routes, "GET /v1/models", {
    async handle(_, { scope }) {
      const models = (await scope.use(Models).available(scope)).map((model) => listed(fullName(model), model.provider));
      return Response.json({ object: "list", data: [listed(DEFAULT_MODEL, "tenon"), ...models] });
    },
  });
});
