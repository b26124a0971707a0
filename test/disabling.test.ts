import { expect, test } from "vitest";
import { readBuiltins } from "../cli/build/source-tree.ts";
import { bootFixture } from "../fixtures/boot.ts";

const manifests = (await readBuiltins()).map(({ manifest }) => manifest);

/** The ids of the plugins that need one, directly or through others. */
function dependentsOf({ provides = [] }): string[] {
  const direct = manifests.filter(({ needs = [] }) => needs.some((service) => provides.includes(service)));
  return [...new Set(direct.flatMap((manifest) => [manifest.id, ...dependentsOf(manifest)]))];
}

test.each(manifests.filter(({ base }) => !base))("without $id, all that does not need it works", async (manifest) => {
  const app = await bootFixture({ args: ["--disable", `builtin:${manifest.id}`], files: { "a.txt": "Hello" } });
  const { registry } = app.kernel.graph;

  for (const plugin of registry.usable()) await registry.activate(plugin);
  const result = await app.call("read", { path: "a.txt" });

  const skipped = dependentsOf(manifest).map((id) => `builtin:${id}`);
  const idle = registry.plugins.filter(({ state }) => state !== "active").map(({ name }) => name);
  expect(idle.toSorted()).toEqual([`builtin:${manifest.id}`, ...skipped].toSorted());
  expect(app.warnings).toHaveLength(Math.min(skipped.length, 1));
  for (const name of skipped) expect(app.warnings[0]).toContain(name);
  expect(result).toMatchObject({ isError: false, text: expect.stringContaining("Hello") });
});

test("a service that no manifest needs, asked for while its plugin is off, names that plugin", async () => {
  const app = await bootFixture({ args: ["--disable", "builtin:local-executor"] });
  const { scope } = await app.session();

  await expect(scope.load({ kind: "service", name: "task-executor" })).rejects.toMatchObject({
    message: expect.stringMatching(/^This session needs .* builtin:local-executor is off/),
    remedy: expect.stringContaining("-e builtin:local-executor"),
  });
});

test("a flag that turns a feature off may be given when its plugin is off already", async () => {
  const app = await bootFixture({ args: ["-ne", "-ns", "-np", "-nc", "--no-mcp"], files: { "a.txt": "Hello" } });

  expect(await app.call("read", { path: "a.txt" })).toMatchObject({ isError: false });
  expect(app.warnings).toEqual([]);
});

test("the command of a plugin that was left out is not sent to the model", async () => {
  await expect(bootFixture({ args: ["--disable", "builtin:daemon", "agent", "list"] })).rejects.toThrow(
    "`tenon agent list` is a command of builtin:background, which is skipped",
  );
});
