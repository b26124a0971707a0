import { Checkpoints } from "tenon/plugin-api/checkpoints";
import { Slash } from "tenon/plugin-api/slash";
import { Keys } from "tenon/plugin-api/ui";
import { expect, test } from "vitest";
import { chatFixture } from "../fixtures/chat.ts";
import { runScripted } from "../fixtures/cli.ts";
import { bash, callTool, reply } from "../fixtures/model/script.ts";
import { startModel } from "../fixtures/model/server.ts";
import { Project } from "../fixtures/project.ts";

async function withAcme(options = {}) {
  const server = await startModel([reply("ok")]);
  const models = [{ id: "acme-1", reasoning: true }, { id: "acme-2", reasoning: true }, { id: "other" }];
  const files = {
    "../home/models.json": { providers: { acme: { baseUrl: server.baseUrl, apiKey: "key-0123456789", models } } },
    "../home/settings.json": { defaultModel: "acme/acme-1" },
  };
  const app = await chatFixture({ files, modelArgs: () => [], ...options });
  return { ...app, server, saved: () => JSON.parse(app.project.read("../home/settings.json")) };
}

test("every command loads and is in /help, and every key names one", async () => {
  const app = await chatFixture();
  const entries = await app.scope.use(Slash).list(app.chat.session.scope);
  const help = await app.type("/help");
  for (const entry of entries) {
    expect(typeof (await entry.load()).run).toBe("function");
    expect(help).toMatch(new RegExp(`^/${entry.name} +\\w`, "m"));
  }
  const names = entries.flatMap(({ name, aliases = [] }) => [name, ...aliases]);
  expect(new Set(names).size).toBe(names.length);
  const bound = [...app.scope.list(Keys).values()].map(({ data }) => data.command.slice(1).split(" ")[0]);
  expect(names).toEqual(expect.arrayContaining([...bound, "quit", "new", "cost", "settings"]));
});

test("/model and /effort change the next request, and outlast /clear", async () => {
  const app = await withAcme();
  await app.type("/model", { value: "acme/acme-2", action: "save" });
  await app.type("/effort next");
  expect(await app.type("/effort max")).toContain("Choose from off");
  await app.type("/new");
  await app.type("go");
  expect(app.server.requests[0].body).toMatchObject({ model: "acme-2", reasoning_effort: "high" });
  expect(app.saved().defaultModel).toBe("acme/acme-2");
});

test("/scoped-models sets what /model cycles through", async () => {
  const app = await withAcme();
  expect(await app.type("/model next")).toContain("/scoped-models");
  await app.type("/scoped-models", "acme/acme-1", "acme/acme-2", "acme/other", "acme/acme-2");
  expect(app.saved().enabledModels).toEqual(["acme/acme-1", "acme/other"]);
  expect(await app.type("/model previous")).toBe("Model: acme/other");
  expect(await app.type("/model next")).toContain("acme/acme-1");
});

test("/model upgrade asks before it moves the settings", async () => {
  const app = await withAcme();
  expect(await app.type("/model upgrade", "No")).toContain("acme/acme-1 -> acme-2");
  expect(app.saved().defaultModel).toBe("acme/acme-1");
  await app.type("/model upgrade", "Yes");
  expect(app.saved().defaultModel).toBe("acme/acme-2");
});

test("/model stays on the server of --base-url", async () => {
  const app = await chatFixture({ model: [reply("ok")] });
  await app.type("/model second");
  await app.type("go");
  expect(app.model.requests.at(-1).body.model).toBe("second");
});

test("/login stores a key, and /logout removes it", async () => {
  const app = await withAcme();
  await app.type("/login acme", "fresh-key-0123456789");
  await app.type("go");
  expect(app.server.requests[0].headers.authorization).toBe("Bearer fresh-key-0123456789");
  await app.type("/logout", "acme");
  expect(app.project.read("../home/auth.json")).not.toContain("fresh-key");
});

test("/llama keeps the model if the file is missing", async () => {
  const app = await chatFixture();
  expect(await app.type("/llama", "missing.gguf")).toContain("no model file");
  expect([app.chat.session.model.id, app.placed.has("above/llama")]).toEqual(["scripted", false]);
});

test("/config saves only what is valid", async () => {
  const app = await withAcme();
  expect(await app.type("/config retry.maxRetries many")).toContain("integer");
  expect(await app.type("/config retry.maxRetris 1")).toContain("retry.maxRetries");
  await app.type("/config retry.maxRetries 7");
  await app.type("/settings", "streaming", "false");
  expect(app.saved()).toEqual({ defaultModel: "acme/acme-1", retry: { maxRetries: 7 }, streaming: false });
});

test("/status counts the requests, and /last repeats the answer", async () => {
  const app = await chatFixture({ model: [reply("One."), reply("Two.")] });
  await app.type("a");
  await app.type("b");
  expect(await app.type("/cost")).toMatch(/200 in \(80 from the cache\), 20 out\nRequests +2/);
  expect(await app.type("/last")).toBe("Two.");
});

test("/diff nets out what tools and commands changed, and leaves out the user's own and what was undone", async () => {
  const model = [
    ...[callTool("write", { path: "a", content: "two\n" }), bash("echo made > b; rm c; touch tmp"), reply("ok")],
    ...[bash("echo three > a; rm tmp"), reply("ok")],
  ];
  const app = await chatFixture({ files: { a: "one\n", c: "gone\n" }, args: ["--yolo"], model });
  await app.type("first");
  expect(await app.type("/diff b")).toMatch(/^--- b[^]*\+made\ncreated +b +\+1 -0$/);
  app.project.write({ mine: "mine\n" });
  await app.type("second");
  const diff = await app.type("/diff");
  expect(diff).toMatch(/-one\n\+three[^]*\+made[^]*-gone[^]*deleted +c/);
  expect(diff).not.toMatch(/mine|tmp/);
  await (await app.scope.load(Checkpoints)).restore(app.chat.session);
  expect(await app.type("/diff a")).toContain("-one\n+two");
});

test("the built program finds its release notes", async () => {
  expect((await runScripted(new Project(), [], ["-p", "/release-notes"])).stdout).toMatch(/^## \d/);
});
