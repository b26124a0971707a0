import { definePlugin } from "tenon/plugin-api";
import { Files } from "tenon/plugin-api/files";
import { existingPath } from "tenon/plugin-api/kit/tool-paths";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { argumentOf, outputCard } from "tenon/plugin-api/kit/cards";
import { ToolRenderers } from "tenon/plugin-api/views";

const tool = defineTool({
  description: "List a directory, dotfiles included. Directories end in /.",
  defaultActive: false,
  input: {
    type: "object",
    properties: { path: { type: "string" }, limit: { type: "integer", minimum: 1, description: "500 by default." } },
  },
  effects: ({ path = "." }) => [{ kind: "read", path }],
  async run({ path: typed = ".", limit = 500 }, { scope }) {
    const { path, kind } = await existingPath(scope, typed);
    if (kind !== "directory") throw new Error(`${typed} is a file, not a directory. Use read to see it.`);
    const entries = await scope.use(Files).list(path);
    const names = entries.map(({ name, isDirectory }) => (isDirectory ? `${name}/` : name)).toSorted();
    const note = names.length > limit ? [`[${limit} of ${names.length} entries are shown. Raise limit for more.]`] : [];
    return { text: [...names.slice(0, limit), ...note].join("\n") || "(The directory is empty.)" };
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "ls", tool);
  ctx.contribute(ToolRenderers, "ls", (call, result) => outputCard(argumentOf(call, "path") || ".", result));
});
