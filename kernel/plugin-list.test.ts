import { symlinkSync } from "node:fs";
import { definePoint, defineService, defineSetting, Host, Settings, Plugins, PluginSources } from "tenon/plugin-api";
import { expect, test } from "vitest";
import { bootWith, pluginCode, pluginFiles } from "../fixtures/plugin-files.ts";
import { Project } from "../fixtures/project.ts";

test("each layer of the list overrides the one below", async () => {
  const files = {
    "../home/settings.json": { plugins: ["-builtin:bash", "-builtin:read", "-ls", "-only-elsewhere"] },
    ".tenon/settings.json": { plugins: ["builtin:bash", "-builtin:edit"] },
  };
  const { stateOf } = await bootWith(files, ["-a", "-e", "builtin:edit"]);
  const states = ["bash", "read", "ls", "edit"].map((id) => stateOf(`builtin:${id}`));
  expect(states).toEqual(["ready", "off", "off", "active"]);
});

test("plugins are discovered in the user's directory, then the project's", async () => {
  const { log } = await bootWith(
    {
      ".tenon/plugins/a.ts": pluginCode(`log("project");`),
      "../home/plugins/b/index.ts": pluginCode(`log("user");`),
      "../home/plugins/b.test.ts": "throw 1;",
      "../home/plugins/README.md": "Notes",
    },
    ["-a"],
  );
  expect(log()).toEqual(["user", "project"]);
});

test("a package is read from its tenon key, and runs once however it is named", async () => {
  const project = new Project({
    "pack/package.json": { name: "x", tenon: { id: "pack", apiVersion: 1, main: "lib/main.js" } },
    "pack/lib/main.js": pluginCode(`log("ran");`),
    "../home/settings.json": { plugins: ["../project/pack"] },
  });
  symlinkSync("pack", project.path("link"));
  const { log, warnings } = await bootWith({}, ["-e", "./link", "-e", "pack/package.json"], { project });
  expect([log(), warnings]).toEqual([["ran"], []]);
});

test("of two tools called read the later wins, with a warning", async () => {
  const { scope, warnings } = await bootWith(pluginFiles("a", { contributes: { tools: ["read"] } }));
  expect(scope.list(definePoint("tools")).get("read").plugin).toBe("a");
  expect(warnings).toEqual([expect.stringMatching(/Both builtin:read and a .* a wins/)]);
});

test("a second provider of a service must replace the first", async () => {
  const body = `ctx.provide(api.defineService("files"), "mine");`;
  await expect(bootWith(pluginFiles("a", { provides: ["files"] }, body))).rejects.toThrow("Both builtin:files and a");

  const files = pluginFiles("a", { provides: ["files"], replaces: ["builtin:files"] }, body);
  expect(await (await bootWith(files)).scope.load(defineService("files"))).toBe("mine");
  expect((await bootWith(files, ["--disable", "a"])).stateOf("builtin:files")).toBe("ready");
});

test("two plugins cannot share a name, unless the first is removed", async () => {
  const files = { "../home/plugins/a.ts": pluginCode(`log("first");`), "a.ts": pluginCode(`log("second");`) };
  await expect(bootWith(files, ["-e", "./a.ts"])).rejects.toThrow(`Two plugins are called "a"`);
  expect((await bootWith(files, ["-e=-a", "-e", "./a.ts"])).log()).toEqual(["second"]);
});

test("a built-in resolves the sources of its scheme, under the user's settings", async () => {
  const contributes = { pluginSources: { shelf: { pattern: "^shelf:" } } };
  const resolver = {
    manifest: { id: "shelf", apiVersion: 1, main: "index.ts", contributes, settings: { shelf: { type: "string" } } },
    load: async () => (ctx) => {
      const directory = `${ctx.use(Host).cwd}/${ctx.use(Settings).get(defineSetting("shelf"))}`;
      const expand = async ({ spec }) => [await ctx.use(Plugins).read(`${directory}/${spec.slice(6)}.ts`)];
      const find = async ({ entries }) => entries.map((entry) => ({ ...entry, expand: () => expand(entry) }));
      ctx.contribute(PluginSources, "shelf", { find });
    },
  };
  const files = {
    "top/a.ts": pluginCode(`log("ran");`),
    "../home/settings.json": { shelf: "top", plugins: ["shelf:a"] },
  };
  const options = { builtins: [resolver] };
  const { log, warnings } = await bootWith(files, [], options);
  expect([log(), warnings]).toEqual([["ran"], []]);
  expect((await bootWith(files, ["--disable", "shelf:a"], options)).stateOf("a")).toBe("off");
});

test("a contributed loader adapts a module that is not a plugin", async () => {
  const body = `ctx.contribute(api.ModuleLoaders, "text", async (path) => () => log(path.split("/").at(-1)));`;
  const { log, warnings } = await bootWith({
    ...pluginFiles("a", { eager: true, loader: "text", main: "notes.txt" }),
    "../home/plugins/a/notes.txt": "Not code.",
    ...pluginFiles("b", { contributes: { moduleLoaders: ["text"] } }, body),
    ...pluginFiles("c", { eager: true, loader: "absent" }),
  });
  expect(log()).toEqual(["notes.txt"]);
  expect(warnings).toEqual([expect.stringMatching(/Plugin c .* module loader "absent"/)]);
});
