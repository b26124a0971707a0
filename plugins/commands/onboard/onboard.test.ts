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

test("without a terminal it says what to do instead", async () => {
  expect(await tenon(new Project(), ["onboard"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("auth set"),
  });
});
