import { expect, test } from "vitest";
import { tenon } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { Project } from "../../../fixtures/project.ts";
import { openTerminal } from "../../../fixtures/terminal.ts";

const KEY = "typed-key-0123456789";

test("a start with no model sets one up, hides the key, and goes on to the prompt", async () => {
  const model = await startModel([reply("Hello back.")]);
  const acme = { name: "Acme", baseUrl: model.baseUrl, env: ["ACME_KEY"], models: [{ id: "small" }, { id: "large" }] };
  const project = new Project({ "../home/models.json": { providers: { acme } } });
  const status = async () => JSON.parse((await tenon(project, ["onboard", "--status", "--json"])).stdout);
  expect(await status()).toMatchObject({ ready: false });

  const terminal = openTerminal(project, ["--frontend", "minimal", "hello"], { rows: 60 });
  await terminal.shows(/1\. Acme[^]*to cancel:/);
  terminal.submit("1");
  await terminal.shows("API key for Acme:");
  terminal.submit(KEY);
  await terminal.shows(/2\. acme\/large[^]*to cancel:/);
  terminal.submit("2");
  await terminal.shows("Hello back.");
  expect(terminal.raw()).not.toContain(KEY);
  expect(model.requests[0]).toMatchObject({ body: { model: "large" }, headers: { authorization: `Bearer ${KEY}` } });
  expect(await status()).toEqual({ ready: true, model: "acme/large", due: false });

  await tenon(project, ["onboard", "--reset"]);
  const again = openTerminal(project, ["--frontend", "minimal"], { rows: 60 });
  await again.shows(/Welcome[^]*to cancel:/);
  again.press("enter");
  await again.shows("with acme/large");
  expect(await status()).toMatchObject({ due: false });
});

test("a server of one's own is set up by its URL, and written down only once it has a model", async () => {
  const model = await startModel([reply("Hello back."), reply("Again.")]);
  const project = new Project({ "../home/models.json": "// Mine\n{}" });
  const terminal = openTerminal(project, ["hello"], { rows: 40 });
  async function answer(question, text) {
    await terminal.shows(question);
    terminal.submit(text);
  }
  await answer("come from?", "another");
  await answer("base URL", "llm.example.invalid");
  await answer(/not an http[^]*come from\?/, "another");
  await answer("base URL", model.baseUrl);
  await answer(/need a key[^]*confirm/, "2");
  await answer("No model is listed", "");
  await answer("come from?", "another");
  expect(project.read("../home/models.json")).toBe("// Mine\n{}");
  await answer("base URL", `${model.baseUrl}/`);
  await answer(/need a key[^]*confirm/, "");
  await answer("API key", KEY);
  await answer("No model is listed", "big");
  await terminal.shows("Hello back.");

  expect(await tenon(project, ["-p", "again"])).toMatchObject({ code: 0, stdout: "Again.\n" });
  const sent = { body: { model: "big" }, headers: { authorization: `Bearer ${KEY}` } };
  expect(model.requests).toMatchObject([sent, sent]);
  expect(project.read("../home/models.json")).toMatch(`// Mine\n{\n  "providers": {\n    "127.0.0.1-${model.port}": {`);
  expect(project.read("../home/models.json") + terminal.raw()).not.toContain(KEY);
});

test("without a terminal it says what to do instead", async () => {
  expect(await tenon(new Project(), ["onboard"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("auth set"),
  });
});
