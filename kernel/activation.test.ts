import { defineGuard, defineNotice, definePoint, defineService, defineTransform } from "tenon/plugin-api";
import { describe, expect, test } from "vitest";
import { bootWith, pluginCode, pluginFiles } from "../fixtures/plugin-files.ts";

const Clock = defineService("clock");
const Things = definePoint("things");
const [Ping, Text, Gate] = [defineNotice("ping"), defineTransform("text"), defineGuard("gate")];

const provides = (name) => `ctx.provide(api.defineService("${name}"), "${name} value");`;
const onGate = (listener) => `ctx.on(api.defineGuard("gate"), ${listener});`;
const clock = pluginFiles("clock", { provides: ["clock"] }, `log("clock"); ${provides("clock")}`);

describe("a plugin runs once, when first needed", () => {
  test("for its service", async () => {
    const { scope, log } = await bootWith(clock);
    expect(scope.has(Clock)).toBe(true);
    expect(() => scope.use(Clock)).toThrow("not running yet");
    expect(log()).toEqual([]);

    expect(await Promise.all([scope.load(Clock), scope.load(Clock)])).toEqual(["clock value", "clock value"]);
    expect(log()).toEqual(["clock"]);
  });

  test("for a contribution, whose data needs no code", async () => {
    const body = `log("a"); ctx.contribute(api.definePoint("things"), "one", { size: 1, more: true });`;
    const { scope, log } = await bootWith(pluginFiles("a", { contributes: { things: { one: { size: 1 } } } }, body));
    const entry = scope.list(Things).get("one");
    expect([entry.plugin, entry.data, log()]).toEqual(["a", { size: 1 }, []]);

    expect(await entry.load()).toEqual({ size: 1, more: true });
    expect(log()).toEqual(["a"]);
  });

  test("for a hook, and hears every firing in order", async () => {
    const body = `await new Promise(setImmediate); ctx.on(api.defineNotice("ping"), log);`;
    const { scope, log, stateOf } = await bootWith(pluginFiles("a", { hooks: ["ping"] }, body));
    expect(stateOf("a")).toBe("ready");

    await Promise.all([scope.notify(Ping, 1).then(() => scope.notify(Ping, 3)), scope.notify(Ping, 2)]);
    expect(log()).toEqual(["1", "2", "3"]);
  });

  test("for a guard, which no early or parallel call gets past", async () => {
    const body = `await new Promise(setImmediate); ${onGate(`() => ({ reason: "no" })`)}`;
    const { scope } = await bootWith(pluginFiles("a", { hooks: ["gate"] }, body));
    const refusal = { reason: "no", plugin: "a" };
    expect(await Promise.all([scope.guard(Gate, 1), scope.child().guard(Gate, 2)])).toEqual([refusal, refusal]);
  });
});

test("listeners run pre, normal, post, then by list position, whichever loaded first", async () => {
  const appender = (id, order) =>
    pluginFiles(
      id,
      { order, hooks: ["text"], provides: [id] },
      `${provides(id)} ctx.on(api.defineTransform("text"), (text) => text + "${id}");`,
    );
  const { scope } = await bootWith({
    ...appender("a", "post"),
    ...appender("b"),
    ...appender("c"),
    ...appender("d", "pre"),
  });
  await scope.load(defineService("c"));
  expect(await scope.transform(Text, "")).toBe("dbca");
});

describe("needs", () => {
  test("are activated first, and disposed last, after the sessions", async () => {
    const stops = (id) => `log("${id}"); ctx.onDispose(() => log("${id} 1")); ctx.onDispose(() => log("${id} 2"));`;
    const { kernel, scope, project, log } = await bootWith({
      ...pluginFiles("a", { eager: true, needs: ["b"] }, stops("a")),
      ...pluginFiles("b", { provides: ["b"] }, stops("b") + provides("b")),
    });
    scope.child().onDispose(() => project.write({ log: `${project.read("log")}session\n` }));
    await kernel.dispose();
    expect(log()).toEqual(["b", "a", "session", "a 2", "a 1", "b 2", "b 1"]);
  });

  test("are pulled into a bare list", async () => {
    const { stateOf } = await bootWith(pluginFiles("a", { needs: ["sessions"] }, "", "."), ["--bare", "-e", "./a"]);
    expect(["builtin:sessions", "builtin:storage", "builtin:bash"].map(stateOf)).toEqual(["active", "active", "off"]);
  });

  test("that were disabled leave the dependents out, by name", async () => {
    const files = {
      ...clock,
      ...pluginFiles("alarm", { needs: ["clock"], provides: ["alarm"] }),
      ...pluginFiles("snooze", { needs: ["alarm"], contributes: { things: ["one"] } }),
    };
    const { scope, warnings } = await bootWith(files, ["--disable", "clock"]);
    expect(warnings).toEqual([expect.stringMatching(/Left out alarm: .*clock is off.*Also left out: snooze/)]);
    expect(scope.list(Things).size).toBe(0);
  });

  test("cannot form a cycle", async () => {
    const files = {
      ...pluginFiles("a", { provides: ["a"], needs: ["b"] }),
      ...pluginFiles("b", { provides: ["b"], needs: ["a"] }),
    };
    await expect(bootWith(files)).rejects.toThrow("a -> b -> a");
  });
});

describe("a plugin that fails", () => {
  const registers = `${provides("clock")} ctx.contribute(api.definePoint("things"), "one", {});
    ctx.on(api.defineNotice("ping"), log); ctx.onDispose(() => log("undone"));`;

  test("is named and rolled back, and its dependents are left out", async () => {
    const { scope, warnings, log, stateOf } = await bootWith({
      "../home/plugins/a.ts": pluginCode(`${registers} throw new Error("boom");`),
      ...pluginFiles("b", { needs: ["clock"] }),
    });
    await scope.notify(Ping, "heard");
    expect(warnings).toEqual([
      expect.stringContaining("a failed to start: boom"),
      expect.stringContaining("Left out b"),
    ]);
    expect([stateOf("a"), scope.has(Clock), scope.list(Things).size, log()]).toEqual(["failed", false, 0, ["undone"]]);
  });

  test("by hanging is given up on", async () => {
    const files = { "../home/plugins/a.ts": pluginCode(`${registers} await new Promise(() => {});`) };
    const { scope, warnings } = await bootWith(files, ["--set", "pluginTimeoutMs=500"]);
    expect(warnings).toEqual([expect.stringContaining("a failed to start: it was still loading after 500 ms")]);
    expect([scope.has(Clock), scope.list(Things).size]).toEqual([false, 0]);
  });

  test.each([
    ["a flag named it", { "a.ts": pluginCode("throw 1;") }, ["-e", "./a.ts"]],
    ["it had set a guard", { "../home/plugins/a.ts": pluginCode(`${onGate("() => {}")} throw 1;`) }, []],
    ["it is a safety plugin", pluginFiles("a", { eager: true, safety: true }, "throw 1;"), []],
  ])("is fatal if %s", async (_, files, args) => {
    await expect(bootWith(files, args)).rejects.toThrow("Plugin a failed to start");
  });

  test.each([
    ["throws", {}],
    ["lacks a service", { needs: ["absent"] }],
  ])("to guard, because it %s, lets no call through", async (_, manifest) => {
    const { scope } = await bootWith(pluginFiles("a", { hooks: ["gate"], ...manifest }, "throw 1;"));
    await expect(scope.guard(Gate, 1)).rejects.toThrow("Plugin a failed to start");
    await expect(scope.guard(Gate, 2)).rejects.toThrow("Plugin a failed to start");
  });

  test.each([
    ["provides", provides("other")],
    ["hooks", onGate("() => {}")],
    ["contributes.things", `ctx.contribute(api.definePoint("things"), "one", {});`],
  ])("to list a registration under %s is told to", async (key, body) => {
    const { scope } = await bootWith(pluginFiles("a", { provides: ["clock"] }, provides("clock") + body));
    await expect(scope.load(Clock)).rejects.toMatchObject({ remedy: `Add it under "${key}" in the manifest.` });
  });

  test("to register what it declared is named", async () => {
    const { scope } = await bootWith({
      ...pluginFiles("a", { provides: ["clock"] }),
      ...pluginFiles("b", { contributes: { things: ["one"] } }),
    });
    await expect(scope.load(Clock)).rejects.toThrow(/Plugin a .* provides "clock", but its code did not/);
    await expect(scope.list(Things).get("one").load()).rejects.toThrow(/Plugin b .* did not contribute/);
  });
});

test("an observer or transformer that throws is reported, and the others still run", async () => {
  const listens = (listener) =>
    pluginCode(`ctx.on(api.defineNotice("ping"), ${listener}); ctx.on(api.defineTransform("text"), ${listener});`);
  const { scope, warnings, log } = await bootWith({
    "../home/plugins/a.ts": listens(`() => { throw new Error("boom"); }`),
    "../home/plugins/b.ts": listens(`(text) => (log(text), text + "!")`),
  });
  await scope.notify(Ping, "ping");
  expect(await scope.transform(Text, "text")).toBe("text!");
  expect(log()).toEqual(["ping", "text"]);
  expect(warnings).toEqual(["warning: Plugin a failed in ping: boom", "warning: Plugin a failed in text: boom"]);
});

test.each([`() => { throw new Error("boom"); }`, "() => false", "() => true", "() => ({})"])(
  "the guard %s refuses",
  async (listener) => {
    const { scope } = await bootWith({ "../home/plugins/a.ts": pluginCode(onGate(listener)) });
    expect(await scope.guard(Gate, 1)).toEqual({ plugin: "a", reason: expect.any(String) });
  },
);

describe("a child scope", () => {
  test("overrides and adds for itself and its children, until it ends", async () => {
    const { scope, log } = await bootWith(clock);
    const [session, sibling] = [scope.child(), scope.child()];
    const thread = session.child();
    session.provide(Clock, "own");
    session.contribute(Things, "one", {});
    session.on(Gate, () => ({ reason: "no" }));

    expect([await thread.load(Clock), thread.list(Things).size, log()]).toEqual(["own", 1, []]);
    expect(await thread.guard(Gate, 1)).toMatchObject({ reason: "no" });
    expect([await sibling.load(Clock), sibling.list(Things).size]).toEqual(["clock value", 0]);
    expect(await sibling.guard(Gate, 1)).toBeUndefined();

    await session.dispose();
    expect(() => thread.provide(Clock, "late")).toThrow("has ended");
    expect(session.list(Things).size).toBe(0);
  });

  test("is what a plugin's listener resolves services from", async () => {
    const body = `ctx.on(api.defineTransform("text"), (_, scope) => scope.use(api.defineService("clock")));`;
    const session = (await bootWith(pluginFiles("a", { hooks: ["text"] }, body))).scope.child();
    session.provide(Clock, "own");
    expect(await session.transform(Text, "")).toBe("own");
  });

  test("drops a listener that is undone, and runs every clean-up although one throws", async () => {
    const { scope, warnings } = await bootWith({});
    const session = scope.child();
    const undo = session.on(Text, () => "changed");
    expect(await session.transform(Text, "same")).toBe("changed");
    undo();
    expect(await session.transform(Text, "same")).toBe("same");

    session.onDispose(() => void warnings.push("last"));
    session.onDispose(() => Promise.reject(new Error("boom")));
    await session.dispose();
    expect(warnings).toEqual([expect.stringContaining("boom"), "last"]);
  });
});

test.each([
  [`ctx.on("gate", () => "no");`, '"gate" where the token of a hook'],
  [`ctx.on(api.Misspelt, () => "no");`, "undefined where the token of a hook"],
  [`ctx.contribute("things", "one", {});`, "token of a point"],
  [`ctx.use("host");`, "token of a service"],
])("a plugin that runs %s stops the start", async (body, message) => {
  await expect(bootWith({ "../home/plugins/a.ts": pluginCode(body) })).rejects.toThrow(message);
});

test("a transform that returns another shape is reported and skipped", async () => {
  const body = `ctx.on(api.defineTransform("text"), () => "words");`;
  const { scope, warnings } = await bootWith(pluginFiles("a", { hooks: ["text"] }, body));
  expect(await scope.transform(Text, ["block"])).toEqual(["block"]);
  expect(warnings).toEqual([expect.stringContaining("Plugin a failed in text: it must return a new array")]);
});
