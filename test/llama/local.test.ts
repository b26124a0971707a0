import { resolve } from "node:path";
import { Decide } from "tenon/plugin-api/decide";
import { expect, test } from "vitest";
import { bootFixture } from "../../fixtures/boot.ts";
import { processesOf, tenon } from "../../fixtures/cli.ts";
import { llamaSetup } from "../../fixtures/llama.ts";
import { Project } from "../../fixtures/project.ts";

const { program, model: file } = llamaSetup();
const path = resolve(file);

const model = `local/${path}`;
const modelArgs = () => ["--model", model, "--context-window", "8192"];

function projectWith(traits = {}) {
  return new Project({
    "damaged.gguf": "not a model",
    "../home/settings.json": { offline: true, llamaServer: { path: program, args: ["-t", "1"] } },
    "../home/models.json": { providers: { local: { modelOverrides: { [path]: traits } } } },
  });
}

/** Makes any model say exactly this. The server takes no grammar together with native tools. */
const saying = (text: string) => ({ samplingParams: { grammar: `root ::= ${JSON.stringify(text)}` } });

test("the program answers from a server of its own, and leaves none behind", async () => {
  const project = projectWith(saying("Hello."));
  expect(await tenon(project, [...modelArgs(), "--no-tools", "-p", "Hi"])).toMatchObject({
    code: 0,
    stdout: "Hello.\n",
  });
  await expect.poll(() => processesOf(project)).toEqual([]);
});

test("the server has the window that was asked for, and wants its key", async () => {
  const app = await bootFixture({ project: projectWith(), modelArgs });
  const { contextWindow, baseUrl } = (await app.session()).model;
  expect(contextWindow).toBe(8192);
  expect((await fetch(`${baseUrl}/chat/completions`, { method: "POST", body: "{}" })).status).toBe(401);
});

test("a damaged file is reported in the server's words", async () => {
  const result = await tenon(projectWith(), ["--model", "local/damaged.gguf", "-p", "Hi"]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/exited with code 1.*failed to load/s) });
});

test("a call in the text protocol is run, and the server accepts its replay", async () => {
  const call = '<tool_call>{"name":"write","arguments":{"path":"a.txt","content":"hi"}}</tool_call>';
  const project = projectWith(saying(call));
  const app = await bootFixture({ project, modelArgs, args: ["--tool-protocol", "text"] });
  const session = await app.session();
  session.subscribe(({ type }) => {
    if (type === "turn_end") session.model = { ...session.model, ...saying("Done.") };
  });
  expect(await app.prompt()).toMatchObject({ status: "done", text: "Done." });
  expect(project.read("a.txt")).toBe("hi");
});

test("a classifier's token probabilities are read", async () => {
  const project = projectWith({ type: "classifier" });
  const app = await bootFixture({ project, modelArgs });
  const verdict = { type: "choice", instructions: "Done?", criteria: { pass: "Yes", fail: "No" }, threshold: 0.7 };
  const decision = await (
    await app.scope.load(Decide)
  ).ask(app.scope, { name: "review", state: {}, questions: { verdict } });
  // A trained model picks a letter. One with random weights does not, and its real next token is named.
  expect(JSON.stringify(decision)).toMatch(/"probabilities":\{"pass":\d|Its likeliest token was \\"./);
});
