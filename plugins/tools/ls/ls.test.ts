import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

test.each([
  [{}, ".dot\n.git/\nb\nbroken\nempty/\nlink/"],
  [{ limit: 1 }, ".dot\n[1 of 6 entries are shown. Raise limit for more.]"],
  [{ path: "link" }, "(The directory is empty.)"],
  [{ path: "b" }, "b is a file, not a directory. Use read to see it."],
])("%j", async (input, text) => {
  const app = await bootFixture({ files: { b: "", ".dot": "" }, args: ["--tools", "ls"] });
  mkdirSync(app.project.path("empty"));
  symlinkSync("empty", app.project.path("link"));
  symlinkSync("absent", app.project.path("broken"));

  expect((await app.call("ls", input)).text).toBe(text);
});
