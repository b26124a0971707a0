// Against a real llama-server. The model's words do not matter, so a tiny one with random weights is enough.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { jsonLines, tenon } from "../../fixtures/cli.ts";
import { startLlama } from "../../fixtures/llama.ts";
import { Project } from "../../fixtures/project.ts";

const WINDOW = 16_384;
/** Such a model calls a tool in about half of its replies. */
const MAX_TRIES = 40;

let llama;
beforeAll(async () => void (llama = await startLlama(WINDOW)));
afterAll(() => llama?.stop());

const PROBE_TOOL = `
import { Tools } from "tenon/plugin-api/tools";
export default (ctx) => {
  ctx.contribute(Tools, "lookup", {
    description: "Look a colour up.",
    input: { type: "object", properties: { colour: { type: "string", enum: ["red", "blue"] } }, required: ["colour"] },
    effects: () => [],
    run: ({ colour }) => ({ text: "found " + colour }),
  });
};`;

describe.each(["chat-completions", "responses", "anthropic-messages"])("%s", (api) => {
  const flags = () => ["--base-url", llama.origin, "--api", api, "--model", "tiny", "--system-prompt", "Use the tool."];

  test("completes a round trip with a tool call, and continues the session", async () => {
    const project = new Project({ "lookup.ts": PROBE_TOOL });
    const ask = (...more) =>
      tenon(project, [...flags(), "-e", "./lookup.ts", "--tools", "lookup", "--mode", "json", ...more]);
    let turns = [];
    const isRoundTrip = () =>
      turns[0]?.toolResults.some(({ isError }) => !isError) && turns.at(-1).message.stopReason === "stop";
    for (let tries = 0; tries < MAX_TRIES && !isRoundTrip(); tries++) {
      turns = jsonLines((await ask(`Look up colour ${tries}.`)).stdout).filter(({ type }) => type === "turn_end");
    }

    const call = turns[0].message.content.find(({ type }) => type === "toolCall");
    expect(turns[0].toolResults[0]).toMatchObject({
      toolCallId: call.id,
      content: [{ text: `found ${call.arguments.colour}` }],
    });
    expect(turns.at(-1).message.stopReason).toBe("stop");
    const promptTokens = ({ message: { usage } }) => usage.totalTokens - usage.output;
    expect(promptTokens(turns[1])).toBeGreaterThan(promptTokens(turns[0]));

    const [resumed] = jsonLines((await ask("-c", "And again.")).stdout).filter(({ type }) => type === "turn_end");
    expect(promptTokens(resumed)).toBeGreaterThan(promptTokens(turns.at(-1)));
    expect(resumed.message.usage.cacheRead).toBeGreaterThan(0);
  });

  test("recognises an overflow", async () => {
    const run = await tenon(new Project(), [...flags(), "--summary-json", "-p"], {
      stdin: "many different words ".repeat(WINDOW),
    });
    expect(run.code).toBe(1);
    expect(JSON.parse(run.stdout).error.code).toBe("provider_overflow");
  });
});

test("a running server is found with no set-up, with its real context window", async () => {
  const elsewhere = { baseUrl: `${llama.origin}/absent/v1` };
  const providers = {
    "llama.cpp": { baseUrl: `${llama.origin}/v1` },
    ollama: elsewhere,
    lmstudio: elsewhere,
    vllm: elsewhere,
  };
  const project = new Project({ "../home/models.json": { providers } });
  const env = { TENON_FIND_LOCAL_SERVERS: "1" };

  const { models } = JSON.parse((await tenon(project, ["models", "list", "--json"], { env })).stdout);
  const events = jsonLines((await tenon(project, ["--no-tools", "--mode", "json", "hi"], { env })).stdout);

  expect(models).toMatchObject([{ provider: "llama.cpp", id: "tiny", contextWindow: WINDOW, input: ["text"] }]);
  expect(events.find(({ type }) => type === "turn_end").message).toMatchObject({
    provider: "llama.cpp",
    model: "tiny",
  });
});

test("a run recovers from an overflow by compacting", async () => {
  const project = new Project();
  // tenon is told of a window that the server does not have.
  const flags = ["--base-url", llama.origin, "--model", "tiny", "--context-window", "128000", "--no-tools"];
  const prompts = Array.from({ length: 12 }, (_, n) => `Part ${n}: ${"many different words ".repeat(100)}`);

  const { code, stdout } = await tenon(project, [...flags, "--mode", "json", ...prompts]);

  const ends = jsonLines(stdout).filter(({ type }) => type === "compaction_end");
  expect(ends[0]).toMatchObject({ reason: "overflow", willRetry: true });
  expect(code).toBe(0);
});
