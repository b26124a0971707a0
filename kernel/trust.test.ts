import { readdirSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { Settings } from "tenon/plugin-api";
import { expect, onTestFinished, test, vi } from "vitest";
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

test.each([
  ["a file's content, with its size and date kept", (project) => writeDated(project, "export {} ")],
  ["a new file", (project) => project.write({ ".tenon/skills/a/SKILL.md": "" })],
  ["a new file that an import would find", (project) => project.write({ "lib/helper.js": "" })],
  ["a removed file", (project) => rmSync(project.path("lib/helper.ts"))],
])("files that have settled are remembered, and trust still ends with %s", async (_, change) => {
  const { kernel, project } = await bootWith(files);
  const isRemembered = () =>
    project.exists("../home/cache") && readdirSync(project.path("../home/cache")).join().includes("trust-");
  writeDated(project, "export {};");
  const written = Date.now();
  await kernel.trust.grant();
  onTestFinished(() => void vi.useRealTimers());
  for (const later of [0, 60_000]) {
    vi.setSystemTime(written + later);
    expect([await kernel.trust.state(), isRemembered()]).toEqual(["trusted", later > 0]);
  }
  expect(await kernel.trust.state()).toBe("trusted");
  // Only the clock was moved on, so the file system's own must be seen to tick.
  const before = statSync(project.path("lib/helper.ts")).ctimeMs;
  await expect
    .poll(() => (project.write({ tick: "" }), statSync(project.path("tick")).ctimeMs))
    .toBeGreaterThan(before);
  change(project);
  expect(await kernel.trust.state()).toBe("changed");
});

function writeDated(project, text) {
  project.write({ "lib/helper.ts": text });
  utimesSync(project.path("lib/helper.ts"), 1000, 1000);
}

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
