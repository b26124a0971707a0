import { definePlugin } from "tenon/plugin-api";
import { ChatOpened } from "tenon/plugin-api/chat";
import { argumentOf, outputCard } from "tenon/plugin-api/kit/cards";
import { Routes } from "tenon/plugin-api/serve";
import { defineTool, Tools, WantedTools } from "tenon/plugin-api/tools";
import { ToolRenderers } from "tenon/plugin-api/views";

const NAME = "publish_artifact";

const loadStore = (): Promise<typeof import("./store.bundle.ts")> => import("./store.bundle.ts");

const tool = defineTool({
  description:
    "Give the user a copy of a finished file, such as a report or chart. HTML is shown with no script or network.",
  defaultActive: false,
  input: {
    type: "object",
    properties: {
      path: { type: "string", minLength: 1 },
      filename: { type: "string", minLength: 1, description: "The copy's name, if not the file's." },
    },
    required: ["path"],
  },
  effects: ({ path }) => [{ kind: "read", path }],
  run: async ({ path, filename }, { scope }) => (await loadStore()).publish(path, filename, scope),
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, NAME, tool);
  ctx.on(ChatOpened, ({ scope }) => void scope.contribute(WantedTools, "artifacts", [NAME]));
  ctx.contribute(ToolRenderers, NAME, (call, result) =>
    outputCard(argumentOf(call, "filename") || argumentOf(call, "path"), result),
  );
  const routes = {
    "GET /api/artifacts": "list",
    "GET /api/artifacts/:id": "download",
    "DELETE /api/artifacts/:id": "remove",
  } as const;
  for (const [route, job] of Object.entries(routes))
    ctx.contribute(Routes, route, {
      handle: async (_, { scope, params }) => (await loadStore())[job](scope, params["id"]),
    });
});
