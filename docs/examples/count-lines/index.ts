import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { definePlugin } from "tenon/plugin-api";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";

export default definePlugin((ctx) => {
  const countLines = defineTool({
    description: "Count the lines of a file.",
    input: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
    // The permission rules judge this, so a secret file is as safe from this tool as from `read`.
    effects: ({ path }) => [{ kind: "read", path }],
    async run({ path }, { scope, signal }) {
      const text = await readFile(resolve(scope.use(Workspace).cwd, path), { encoding: "utf8", signal });
      return { text: String(text.match(/[^\n]*\n|[^\n]+/g)?.length ?? 0) };
    },
  });
  ctx.contribute(Tools, "count_lines", countLines);
});
