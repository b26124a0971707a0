import { definePlugin } from "tenon/plugin-api";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { argumentOf, outputCard } from "tenon/plugin-api/kit/cards";
import { oneLine } from "tenon/plugin-api/kit/text";
import { DEFAULT_HITS, rankTools, readyNamespaces } from "tenon/plugin-api/kit/tool-ranking";
import { defineTool, Executor, Tools } from "tenon/plugin-api/tools";
import { ToolRenderers } from "tenon/plugin-api/views";

const tool = defineTool({
  description:
    "Search the tools that you have not been given yet, such as those of MCP servers. You can call the matches from your next reply.",
  defaultActive: false,
  exposure: "model-only",
  input: {
    type: "object",
    properties: {
      query: { type: "string", maxLength: 2000, description: "Keywords, or a tool's name." },
      limit: { type: "integer", minimum: 1, maximum: 50, description: `${DEFAULT_HITS} by default.` },
    },
    required: ["query"],
  },
  effects: () => [],
  async run({ query, limit = DEFAULT_HITS }, { scope, signal }) {
    if (query.trim() === "") throw new Error("The query is empty. Say what the tool should do.");
    const namespaces = await unlessAbandoned(readyNamespaces(scope), signal, 0);
    const executor = scope.use(Executor);
    const ranked = rankTools(query, await executor.reachable(scope), namespaces);
    const hits = ranked.filter(({ isDeclared }) => !isDeclared).slice(0, limit);
    const loaded = hits.map(({ name }) => name);
    executor.load(scope, loaded);
    const lines = [
      hits.length > 0 ? "You can now call:" : "No further tool matches. Try other words.",
      ...hits.map(({ name, description }) => `- ${name}: ${oneLine(description, 160)}`),
      ...(ranked[0]?.isDeclared ? [`The best match is ${ranked[0].name}, which you have already.`] : []),
      ...[...namespaces].flatMap(([name, { problem }]) =>
        problem ? `${name} has no tools: ${oneLine(problem, 300)}` : [],
      ),
    ];
    return { text: lines.join("\n"), details: { loaded } };
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "tool_search", tool);
  ctx.contribute(ToolRenderers, "tool_search", (call, result) => outputCard(argumentOf(call, "query"), result));
});
