import { readFileSync } from "node:fs";
import { join } from "node:path";
import { API_VERSION } from "tenon/plugin-api";
import { installationRoot } from "tenon/plugin-api/kit/plugin-paths";

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

const CODE = `import { definePlugin } from "tenon/plugin-api";
import { defineTool, Tools } from "tenon/plugin-api/tools";

export default definePlugin((ctx) => {
  const countWords = defineTool({
    description: "Count the words in a text.",
    input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
    // It reads, writes and runs nothing, so it needs no approval.
    effects: () => [],
    run: ({ text }) => ({ text: String(text.match(/\\S+/g)?.length ?? 0) }),
  });
  ctx.contribute(Tools, "count_words", countWords);
});
`;

// The names are put in apart, since these are the new plugin's imports and not this module's.
const TEST = `import { callTool, reply, runPlugin } from ${JSON.stringify("tenon/testing")};
import { expect, test } from "vitest";

test("the model can count words", { timeout: 60_000 }, async () => {
  const run = await runPlugin(".", {
    model: [callTool("count_words", { text: "one two three" }), reply("Three.")],
  });
  expect(run).toMatchObject({ code: 0, toolResults: ["3"] });
});
`;

/** The files of a new plugin. Its tools have the versions that tenon itself is built with. */
export function scaffold(id: string, version: string): Record<string, string> {
  const own = JSON.parse(readFileSync(join(installationRoot(), "package.json"), "utf8"));
  const tools = ["@types/node", "typescript", "vitest"].map((name) => [name, own.devDependencies[name]]);
  return {
    "plugin.json": json({
      $schema: "./node_modules/tenon/plugin-api/manifest.schema.json",
      id,
      apiVersion: API_VERSION,
      description: "Counts words",
      main: "index.ts",
      contributes: { tools: ["count_words"] },
    }),
    "package.json": json({
      name: id,
      version: "0.1.0",
      type: "module",
      engines: { tenon: `>=${version}` },
      scripts: {
        test: "tenon plugin link && vitest run",
        check: "tenon plugin link && tsc && tenon plugin validate",
      },
      devDependencies: Object.fromEntries(tools),
    }),
    "tsconfig.json": json({
      compilerOptions: {
        target: "es2024",
        module: "nodenext",
        types: ["node"],
        strict: true,
        allowImportingTsExtensions: true,
        skipLibCheck: true,
        noEmit: true,
      },
    }),
    "index.ts": CODE,
    "index.test.ts": TEST,
    ".gitignore": "node_modules/\n*.tgz\n",
  };
}

export const profileScaffold = (name: string): string => `---
description: A ${name} project
detect: [Makefile]
keywords: [${name}]
shape:
  - Read the code that is involved
  - Make the change, with its tests
verify:
  - make test
---

Write here what planners and workers should know about this kind of project.
`;
