import { symlinkSync } from "node:fs";
import { Settings } from "tenon/plugin-api";
import { expect, test } from "vitest";
import { bootWith, pluginCode, pluginFiles } from "../fixtures/plugin-files.ts";
import { Project } from "../fixtures/project.ts";

const files = {
  ".tenon/settings.json": { plugins: ["../tools/a.ts", "../tools/b"] },
  "tools/a.ts": `import "../lib/helper.js"; ${pluginCode(`log("ran");`)}`,
  "lib/helper.ts": "export {};",
  ...pluginFiles("b", {}, "", "tools"),
};

test.each([
  [".tenon/settings.json", "changed"],
  [".tenon/settings.local.json", "changed"],
  [".tenon/plugins/new.ts", "changed"],
  ["tools/a.ts", "changed"],
  ["tools/b/plugin.json", "changed"],
  ["lib/helper.ts", "changed"],
  ["lib/unrelated.ts", "trusted"],
])("after a write to %s, a trusted project is %s", async (path, state) => {
  const { kernel, project, log } = await bootWith(files);
  expect(log()).toEqual([]);
  await kernel.trust.grant();
  project.write({ [path]: "{}" });
  expect(await kernel.trust.state()).toBe(state);
});

test("saving a setting neither ends trust nor gives it", async () => {
  const { kernel, scope } = await bootWith(files);
  const save = (value) => scope.use(Settings).save("local", "shellPath", () => value);
  await save("a");
  expect(await kernel.trust.state()).toBe("untrusted");
  await kernel.trust.grant();
  await save("b");
  expect(await kernel.trust.state()).toBe("trusted");
});

test.each([
  ["always", ["ran"]],
  ["never", []],
])("defaultProjectTrust: %s decides without a warning", async (defaultProjectTrust, expected) => {
  const { log, warnings } = await bootWith({ ...files, "../home/settings.json": { defaultProjectTrust } });
  expect([log(), warnings]).toEqual([expected, []]);
});

test.each([
  ["removing it", { ".tenon/settings.json": { plugins: ["-builtin:permissions"] } }],
  ["listing it first", { ".tenon/settings.json": { plugins: ["builtin:permissions", "-permissions"] } }],
  ["replacing it", pluginFiles("a", { replaces: ["permissions"] }, "", ".tenon/plugins")],
])("a project cannot be rid of a safety plugin by %s", async (_, tree) => {
  const { stateOf, warnings } = await bootWith(tree, ["-a"]);
  expect(stateOf("builtin:permissions")).toBe("ready");
  expect(warnings).toEqual([expect.stringContaining("cannot remove the safety plugin builtin:permissions")]);
});

test("tenon's home is not a project, even when it is reached through a link", async () => {
  const project = new Project({ ".tenon/settings.json": {} });
  symlinkSync(project.path(".tenon"), project.home);
  expect((await bootWith({}, [], { project })).warnings).toEqual([]);
});
