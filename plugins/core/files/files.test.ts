import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

test.each([
  ["Shot 9.41\u202fAM.txt", "Shot 9.41 AM.txt"],
  ["cafe\u0301.txt", "caf\u00e9.txt"],
  ["caf\u00e9.txt", "cafe\u0301.txt"],
  ["d\u2019e\u0301cran/a.txt", "d'\u00e9cran/a.txt"],
])("finds %s as a model types it, to read and to edit", async (onDisk, typed) => {
  const app = await bootFixture({ files: { [onDisk]: "old" } });

  expect((await app.call("read", { path: typed })).text).toBe("old");
  await app.call("edit", { path: typed, oldText: "old", newText: "new" });

  expect(app.project.read(onDisk)).toBe("new");
  expect(readdirSync(app.project.cwd)).toHaveLength(2);
});

test("the exact name wins, and two near ones are no match", async () => {
  const app = await bootFixture({ files: { "a b": "exact", "a\u202fb": "", "c\u202fd": "", "c\u00a0d": "" } });
  expect((await app.call("read", { path: "a b" })).text).toBe("exact");
  expect((await app.call("read", { path: "c d" })).text).toContain("does not exist");
});

test("a name that looks different is another file", async () => {
  const app = await bootFixture({ files: { "x2.txt": "kept" } });
  await app.call("write", { path: "x².txt", content: "new" });
  expect([app.project.read("x2.txt"), app.project.read("x².txt")]).toEqual(["kept", "new"]);
});
