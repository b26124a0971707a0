import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

const files = {
  ".gitignore": "out/\n",
  "out/x.ts": "",
  ".dot.ts": "",
  "src/a.ts": "",
  "src/deep/b.ts": "",
  "odd\nname.md": "",
};
const boot = () => bootFixture({ files, args: ["--tools", "find"] });

test.each([
  [{ pattern: "*.ts" }, ".dot.ts\nsrc/a.ts\nsrc/deep/b.ts"],
  [{ pattern: "src/*.ts" }, "src/a.ts"],
  [{ pattern: "./src/**/b.*" }, "src/deep/b.ts"],
  [{ pattern: "src/" }, "src/a.ts\nsrc/deep/b.ts"],
  [{ pattern: "deep/*", path: "src" }, "src/deep/b.ts"],
  [{ pattern: "src/deep/*", path: "src" }, "src/deep/b.ts"],
  [{ pattern: "*.ts", path: "out" }, "out/x.ts"],
  [{ pattern: "*.md" }, "odd\nname.md"],
  [{ pattern: "HEAD" }, "No files match."],
  [{ pattern: "*.ts", limit: 2 }, expect.stringMatching(/^.*\.ts\n.*\.ts\n\[Only 2 files.*raise limit\.\]$/)],
])("%j", async (input, text) => {
  expect((await (await boot()).call("find", input)).text).toEqual(text);
});

test("takes an absolute pattern", async () => {
  const app = await boot();
  expect((await app.call("find", { pattern: app.project.path("src/*.ts") })).text).toBe("src/a.ts");
});
