import { SessionLibrary } from "tenon/plugin-api/session-library";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { callTool, failWith, reply, TEST_KEY } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";

const REQUEST = `{state: "sky", questions: {blue: {type: "bool", instructions: "Blue?", criteria: {true: "yes", false: "no"}}}}`;
const CLASSIFY = `models.classify("acme/judge", ${REQUEST})`;
const PAINT = `models.generateImages({provider: "acme", id: "painter"}, {input: [{type: "text", text: "A joint"}]})`;

async function start(...args) {
  const server = await startModel();
  const cost = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };
  const models = [
    { id: "painter", type: "image" },
    { id: "judge", type: "classifier", cost },
    { id: "talker", cost },
  ];
  const app = await bootFixture({
    files: {
      "../home/models.json": {
        providers: { acme: { baseUrl: server.baseUrl, api: "openai-completions", apiKey: TEST_KEY, models } },
      },
    },
    modelArgs: () => ["--model", "acme/talker"],
    args: ["--tools", "+codemode", ...args],
  });
  /** `between` answers the script's own requests. */
  async function run(code, ...between) {
    server.steps.push(callTool("codemode", { code }), ...between, reply("Done."));
    const [result] = (await app.prompt()).toolResults;
    return { ...result, body: result.text.replace(/^.*\n/, "") };
  }
  return { run, server, app };
}

test("a script lists models, classifies and paints, and the usage joins its result and the totals", async () => {
  const { run, app } = await start();
  expect((await run(`return (await models.getAvailableOfType("image", "acme")).map(({id}) => id)`)).body).toBe(
    '["painter"]',
  );
  const tokens = [
    { token: "A", logprob: Math.log(0.8) },
    { token: "B", logprob: Math.log(0.2) },
  ];
  const usage = { prompt_tokens: 5, completion_tokens: 1 };
  const { body, details } = await run(
    `return [await ${CLASSIFY}, await ${PAINT}, await ${PAINT}]`,
    failWith(200, { choices: [{ logprobs: { content: [{ top_logprobs: tokens }] } }], usage }),
    failWith(200, {
      choices: [{ message: { images: [{ image_url: { url: "data:image/png;base64,AAAA" } }] } }],
      usage,
    }),
    failWith(402, { error: { message: "No credits" } }),
  );
  expect(JSON.parse(body)).toMatchObject([
    { provider: "acme", model: "judge", answers: { blue: { value: true, probability: 0.8 } }, stopReason: "stop" },
    { model: "painter", output: [{ type: "image", data: "AAAA" }], stopReason: "stop" },
    { stopReason: "error", errorMessage: expect.stringContaining("No credits") },
  ]);
  expect(details.usage.input).toBe(10);
  expect(await (await app.scope.load(SessionLibrary)).usage()).toMatchObject([
    { provider: "acme", model: "judge", requests: 1, input: 5 },
    { provider: "acme", model: "painter", requests: 1, input: 5 },
    { model: "talker" },
  ]);
  expect((await run(`await models.classify("acme/talker", ${REQUEST})`)).body).toContain("not a classifier");
  expect((await run(`await models.classify(null, {state: 1})`)).body).toContain("questions");
});

test("under a budget, what cannot be metered is refused and the rest is metered", async () => {
  const { run, server } = await start("--max-cost", "0.1");
  for (const call of [CLASSIFY, PAINT])
    expect((await run(`await ${call}`)).body).toContain("a budget in dollars is set");
  expect(server.requests).toHaveLength(4);
  expect(
    (await run(`return (await models.classify(null, ${REQUEST})).answers.blue.value`, reply('{"blue": {"true": 1}}')))
      .body,
  ).toBe("true");
  expect(
    (await run(`return (await models.classify(null, {...${REQUEST}, state: "sky ".repeat(1e5)})).errorMessage`)).body,
  ).toContain("--max-cost");
});
