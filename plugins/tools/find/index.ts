import { definePlugin } from "tenon/plugin-api";
import { ripgrep } from "tenon/plugin-api/kit/ripgrep";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { searchCard } from "tenon/plugin-api/kit/cards";
import { ToolRenderers } from "tenon/plugin-api/views";

const tool = defineTool({
  description:
    "Find files by glob, leaving out those that git ignores. A pattern without / matches names at any depth.",
  defaultActive: false,
  input: {
    type: "object",
    properties: {
      pattern: { type: "string", minLength: 1 },
      path: { type: "string", description: "The directory to search." },
      limit: { type: "integer", minimum: 1, description: "1000 by default." },
    },
    required: ["pattern"],
  },
  effects: ({ path = "." }) => [{ kind: "read", path }],
  async run({ pattern, path = ".", limit = 1000 }, context) {
    const found: string[] = [];
    await ripgrep({ args: ["--files"], path, glob: pattern, onLine: (file) => found.push(file) <= limit }, context);
    const note = found.length > limit ? [`[Only ${limit} files are shown. Narrow the pattern or raise limit.]`] : [];
    return { text: [...found.slice(0, limit).toSorted(), ...note].join("\n") || "No files match." };
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "find", tool);
  ctx.contribute(ToolRenderers, "find", searchCard);
});
