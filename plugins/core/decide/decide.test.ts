import { Plugins } from "tenon/plugin-api";
import { Decide } from "tenon/plugin-api/decide";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { failWith, reply, TEST_KEY } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";

const verdict = { type: "choice", instructions: "Is it done?", criteria: { pass: "Yes", fail: "No" }, threshold: 0.7 };
const questions = {
  verdict,
  risk: { type: "score", instructions: "How risky?", criteria: ["low", "some", "high"], threshold: 0.7 },
  tested: { type: "bool", instructions: "Tested?", criteria: { false: "No", true: "Yes" }, threshold: 0.7 },
};
const passes = reply('{"verdict":{"pass":0.8,"fail":0.2}}');

async function setUp(steps, { settings = {}, args = [] } = {}) {
  const server = await startModel(steps);
  const models = [{ id: "big" }, { id: "small" }, { id: "judge", type: "classifier" }];
  const acme = { baseUrl: server.baseUrl, env: ["ACME_KEY"], smallModel: "small", models };
  const app = await bootFixture({
    files: { "../home/models.json": { providers: { acme } }, "../home/settings.json": settings },
    env: { ACME_KEY: TEST_KEY },
    modelArgs: (other) => ["--provider", "acme", "--model", "big", ...args.map((arg) => arg.replace("OTHER", other))],
  });
  const session = await app.session();
  const decide = await app.scope.load(Decide);
  const ask = (request = {}) =>
    decide.ask(session.scope, { name: "review", state: {}, questions: { verdict }, ...request });
  const logged = () =>
    session.log.entries.filter(({ customType }) => customType === "decision").map(({ data }) => data);
  return { app, server, ask, logged };
}

test("the provider's small model answers each type of question, and thresholds apply", async () => {
  const answers = { verdict: { pass: 0.8, fail: 0.2 }, risk: { 1: 0.5, 2: 0.5 }, tested: { true: 0.1, false: 0.9 } };
  const { ask, server, logged } = await setUp([reply(`\`\`\`json\n${JSON.stringify(answers)}\n\`\`\``)], {
    settings: { decision: { thresholds: { "strict.verdict": 0.9, "review.risk": 0 } } },
  });

  expect((await ask({ questions })).answers).toEqual({
    verdict: { choice: "pass", confidence: 0.8, probabilities: { pass: 0.8, fail: 0.2 } },
    risk: { level: undefined, confidence: 0.5, score: 1.5 },
    tested: { value: false, confidence: 0.9, probability: 0.1 },
  });
  expect((await ask({ questions, name: "strict" })).answers.verdict).toMatchObject({ choice: undefined });
  expect(server.requests.map(({ body }) => body.model)).toEqual(["small"]);
  expect(logged()[0]).toMatchObject({ name: "review", model: "acme/small", usage: { output: 10 } });
});

test("a session on another server keeps its state there", async () => {
  const { ask, server, app } = await setUp([], { args: ["--base-url", "OTHER"] });
  app.model.steps.push(passes);
  expect((await ask()).status).toBe("decided");
  expect([server.requests.length, app.model.requests[0].body.model]).toEqual([0, "big"]);
});

test("the session's model decides when the policy hides the small one", async () => {
  const { ask, server } = await setUp([passes], { settings: { modelPolicy: { deny: ["small"] } } });
  await ask();
  expect(server.requests[0].body.model).toBe("big");
});

test.each([
  [reply("It passes."), "no valid probabilities"],
  [reply('{"verdict":{"pass":1,"fail":1}}'), "no valid probabilities"],
  [reply('{"verdict":{"pass":0.1,"maybe":0.9}}'), "no valid probabilities"],
  [reply('{"verdict":{"pass":2,"fail":-1}}'), "no valid probabilities"],
  [failWith(400, { error: { message: "Out of order" } }), "Out of order"],
])("a failure is undecided, logged and not cached (%#)", async (step, reason) => {
  const { ask, logged } = await setUp([step, passes]);
  const expected = { status: "undecided", reason: expect.stringContaining(reason) };
  expect(await ask()).toEqual(expected);
  expect(logged()).toMatchObject([expected]);
  expect((await ask()).status).toBe("decided");
});

test("silence, a cancellation and an unknown model are undecided", async () => {
  const silent = await setUp([() => {}], { settings: { decision: { timeoutMs: 50 } } });
  expect((await silent.ask()).reason).toBe("No answer came in 0.05 s.");
  expect((await silent.ask({ signal: AbortSignal.abort() })).reason).toContain("cancelled");
  const unknown = await setUp([], { settings: { decision: { model: "zzzz" } } });
  expect((await unknown.ask()).reason).toContain("zzzz");
});

test("the cache keeps the 512 answers that were used last", async () => {
  const { ask, server } = await setUp(Array(514).fill(passes));
  for (const state of [...Array(512).keys(), 0, 512, 0]) await ask({ state });
  expect(server.requests).toHaveLength(513);
  await ask({ state: 1 });
  expect(server.requests).toHaveLength(514);
});

const nextTokens = (chances: Record<string, number>) => {
  const top = Object.entries(chances).map(([token, chance]) => ({ token, logprob: Math.log(chance) }));
  return failWith(200, { choices: [{ logprobs: { content: [{ top_logprobs: top }] } }] });
};
const classifier = { settings: { decision: { model: "acme/judge" } } };

test("a classifier is read by the probabilities of its next token", async () => {
  const { ask, server } = await setUp([nextTokens({ B: 0.4, " B": 0.2, A: 0.2, The: 0.2 })], classifier);
  expect((await ask()).answers.verdict).toMatchObject({ choice: "fail", probabilities: { pass: 0.25, fail: 0.75 } });
  expect(server.requests[0]).toMatchObject({
    headers: { authorization: `Bearer ${TEST_KEY}` },
    body: { model: "judge", logprobs: true, max_tokens: 1 },
  });
});

test.each([
  [nextTokens({ The: 0.99, A: 0.01 }), "did not answer with a label"],
  [reply("A"), "no token probabilities"],
])("a classifier that gives no real answer is undecided (%#)", async (step, reason) => {
  expect((await (await setUp([step], classifier)).ask()).reason).toContain(reason);
});

test("an ordinary run activates none of the plugins for side models", async () => {
  const app = await bootFixture();
  await app.call("write", { path: "a.txt", content: "a" });
  const ids = ["decide", "logprobs", "openrouter-images", "local", "text-tools", "probe"];
  const plugins = app.scope
    .use(Plugins)
    .all()
    .filter(({ manifest }) => ids.includes(manifest.id));
  expect(plugins.map(({ state }) => state)).toEqual(ids.map(() => "ready"));
});
