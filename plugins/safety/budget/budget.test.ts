import fc from "fast-check";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { launch, tenon } from "../../../fixtures/cli.ts";
import { callTool, failWith, reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { Project } from "../../../fixtures/project.ts";
import { admit, worstCost } from "./admission.ts";

/** Each scripted reply has 10 tokens of output, and so costs 10 cents. */
const PRICED = { id: "m", maxTokens: 10, cost: { input: 0, output: 10_000 } };
const forever = (count = 60) => Array(count).fill(callTool("read", { path: "a" }));

async function setUp(script, budget = {}, model = PRICED) {
  const server = await startModel(script);
  const providers = { p: { baseUrl: server.baseUrl, models: [model] } };
  const project = new Project({ a: "x", "../home/models.json": { providers }, "../home/settings.json": { budget } });
  const run = async (...args) => {
    const { stdout, code } = await tenon(project, ["--summary-json", "-p", "go", ...args]);
    return { code, ...JSON.parse(stdout) };
  };
  const today = async () => JSON.parse((await tenon(project, ["budget", "status", "--json"])).stdout).periods[0];
  return { server, project, run, today };
}

test("--max-cost stops a run before it could cost more, and the session continues", async () => {
  const { server, run } = await setUp(forever(3).concat(reply("Done.")));
  expect(await run("--max-cost", "0.35")).toMatchObject({
    code: 1,
    cost: expect.closeTo(0.3),
    error: { code: "budget_exceeded" },
  });
  expect(server.requests).toHaveLength(3);
  expect(await run("-c", "--max-cost", "0.35")).toMatchObject({ code: 0, reply: "Done." });
});

test("--max-turns stops a run, but not one that ends in time", async () => {
  const { server, run } = await setUp([...forever(3), reply("Done.")]);
  expect(await run("--max-turns", "2")).toMatchObject({
    code: 1,
    error: { message: expect.stringContaining("--max-turns") },
  });
  expect(server.requests).toHaveLength(2);
  expect((await run("--max-turns", "2")).code).toBe(0);
});

test.each([
  ["--max-cost", "0.55"],
  ["--max-turns", "5"],
])("%s counts a session's children with it", async (...args) => {
  const { server, project } = await setUp(forever());
  const app = await bootFixture({ project, modelArgs: () => [], args });
  const parent = await app.open();
  const child = () => app.open({ parent: parent.scope, settings: { budget: { maxCost: 99, maxTurns: 99 } } });

  const results = await Promise.all([parent, await child(), await child()].map((session) => session.prompt("Go.")));

  expect(results.map(({ status }) => status)).toEqual(["failed", "failed", "failed"]);
  expect(server.requests).toHaveLength(5);
});

test.each(["dailyUsd", "monthlyUsd"])("four processes at once share %s and do not pass it", async (cap) => {
  const { server, run, today } = await setUp(forever(), { [cap]: 1.25 });
  const runs = await Promise.all([run(), run(), run(), run()]);
  expect(runs.map(({ error }) => error.code)).toEqual(Array(4).fill("budget_exceeded"));
  expect(server.requests).toHaveLength(12);
  expect(await today()).toMatchObject({ spent: expect.closeTo(1.2), held: 0 });
});

test("a call is reserved before it is made, and one whose process is killed is charged in full", async () => {
  const { server, project, today } = await setUp([() => {}], { dailyUsd: 5 }, { ...PRICED, maxTokens: 200 });
  const { child, done } = launch(project, ["-p", "go"]);
  await expect.poll(() => server.requests).toHaveLength(1);
  expect(await today()).toMatchObject({ cap: 5, spent: 0, held: expect.closeTo(2) });
  child.kill("SIGKILL");
  await done;
  expect(await today()).toMatchObject({ spent: expect.closeTo(2), held: 0 });
});

test("a refused request costs nothing, and a stream that breaks off is charged", async () => {
  const cut = (request) => void request.begin().end(request.events(reply("Half of an answer")).slice(0, 3).join(""));
  const { run, today } = await setUp([failWith(400, "No."), cut], { dailyUsd: 5 });
  await run();
  expect((await today()).spent).toBe(0);
  await run("--set", "retry.maxRetries=0");
  expect((await today()).spent).toBeGreaterThan(0);
});

test("where little is left, the reply's limit is lowered to fit", async () => {
  const { server, run } = await setUp(
    [reply("ok")],
    {},
    { id: "m", maxTokens: 64_000, cost: { input: 0, output: 100 } },
  );
  expect((await run("--max-cost", "0.50005")).code).toBe(0);
  expect(server.requests[0].body.max_tokens).toBe(5000);
});

test("an unpriced model is refused under a cap in dollars, and a free one is not", async () => {
  const unpriced = await setUp([], {}, { id: "m" });
  expect(await unpriced.run("--max-cost", "9")).toMatchObject({ code: 1, error: { code: "unpriced_model" } });
  const free = await setUp([reply("ok")], {}, { id: "m", cost: { input: 0, output: 0 } });
  expect((await free.run("--max-cost", "0")).code).toBe(0);
});

test("a project can neither raise a cap nor remove the plugin", async () => {
  const { project, server } = await setUp(forever(), { dailyUsd: 0.15 });
  project.write({ ".tenon/settings.json": { budget: { dailyUsd: 99 } } });
  expect((await tenon(project, ["-a", "-p", "go"])).code).toBe(2);
  project.write({ ".tenon/settings.json": { plugins: ["-builtin:budget"] } });
  expect((await tenon(project, ["-a", "-p", "go"])).code).toBe(1);
  expect(server.requests).toHaveLength(1);
});

test("an admitted call fits every cap even at its worst", () => {
  const usd = fc.integer({ min: 0, max: 5000 }).map((cents) => cents / 100);
  const period = fc.record({ spent: usd, held: fc.oneof(fc.constant(0), usd) });
  const model = fc.record({
    cost: fc.record({ input: usd, output: usd, cacheRead: usd, cacheWrite: usd }),
    maxTokens: fc.option(fc.integer({ min: 1, max: 128_000 }), { nil: undefined }),
  });
  const caps = fc.record({ maxCost: usd, dailyUsd: usd }, { requiredKeys: [] });
  let admitted = 0;
  const property = fc.property(model, fc.nat(500_000), caps, period, period, (priced, input, limits, run, day) => {
    const admission = admit(priced, input, limits, { run, day, month: day });
    if (admission.kind !== "admit" || admission.hold === 0) return true;
    admitted++;
    const worst = worstCost(priced, input, admission.maxTokens ?? 128_000);
    const fits = ({ spent, held }, cap = Infinity) => spent + held + worst <= cap + 1e-9;
    return (
      admission.maxTokens !== 0 &&
      worst <= admission.hold + 1e-9 &&
      fits(run, limits.maxCost) &&
      fits(day, limits.dailyUsd)
    );
  });
  fc.assert(property, { seed: 3, numRuns: 5000 });
  expect(admitted).toBeGreaterThan(500);
});
