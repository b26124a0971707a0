import { once } from "node:events";
import { createServer } from "node:http";
import { calcPrice, waitForUpdate } from "@pydantic/genai-prices";
import fc from "fast-check";
import { Catalog } from "tenon/plugin-api/catalog";
import { priceUsage } from "tenon/plugin-api/kit/usage";
import { expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { Project } from "../../../fixtures/project.ts";
import { BUILT_IN } from "./table.generated.ts";
import { findRow, pricesAt } from "./table.ts";

test("costs agree with the price data's own calculator, across tiers, dates and times of day", () => {
  const models = ["anthropic", "openai", "google", "deepseek", "x-ai"].flatMap((providerId) =>
    JSON.parse(BUILT_IN.rows[providerId])
      .filter(({ id }) => !id.includes("image"))
      .map((row) => ({ providerId, row })),
  );
  const count = fc.integer({ min: 0, max: 300_000 });
  const when = fc.date({ min: new Date("2025-01-01"), max: new Date("2028-01-01"), noInvalidDate: true });
  fc.assert(
    fc.property(
      fc.constantFrom(...models),
      count,
      count,
      count,
      when,
      ({ providerId, row }, input, cacheRead, output, timestamp) => {
        const theirs = calcPrice(
          { input_tokens: input + cacheRead, cache_read_tokens: cacheRead, output_tokens: output },
          row.id,
          { providerId, timestamp },
        );
        fc.pre(theirs?.model.id === row.id);
        const ours = priceUsage({ input, cacheRead, cacheWrite: 0, output }, pricesAt(row, timestamp));
        expect(ours.cost.total).toBeCloseTo(theirs.input_price + theirs.output_price, 8);
      },
    ),
    { seed: 7, numRuns: 1500 },
  );
});

test("a dated id is priced as its model", () => {
  expect(findRow(JSON.parse(BUILT_IN.rows.anthropic), "claude-haiku-4-5-20251001").id).toBe("claude-haiku-4-5");
});

test("every vendor's default and small model is in its catalog", async () => {
  const { scope } = await bootFixture();
  const catalog = await scope.load(Catalog);
  const unpriced = [];
  for (const provider of [...catalog.providers(scope).values()].filter((entry) => entry.catalog)) {
    for (const id of [provider.defaultModel, provider.smallModel].filter(Boolean)) {
      if (!(await catalog.describe(provider, id)).cost) unpriced.push(`${provider.id}/${id}`);
    }
  }
  expect(unpriced).toEqual([]);
});

test("models.json adds a provider, which is then the default, and overrides a known model", async () => {
  const model = await startModel([reply("From the gateway.")]);
  const providers = {
    gateway: {
      baseUrl: model.baseUrl,
      models: [{ id: "big", maxTokens: 77, samplingParams: { temperature: 0.2 }, cost: { input: 1, output: 2 } }],
    },
    groq: { modelOverrides: { "openai/gpt-oss-20b": { contextWindow: 1234 } } },
  };
  const project = new Project({ "../home/models.json": `\ufeff// Mine.\r\n${JSON.stringify({ providers })}\r\n` });
  const env = { GROQ_API_KEY: "k" };

  const run = await tenon(project, ["-p", "hi", "--summary-json"], { env });
  const listed = JSON.parse((await tenon(project, ["models", "list", "gpt-oss-20b", "--json"], { env })).stdout);

  expect(JSON.parse(run.stdout)).toMatchObject({ reply: "From the gateway.", cost: expect.closeTo(120e-6, 9) });
  expect(model.requests[0].body).toMatchObject({ model: "big", max_tokens: 77, temperature: 0.2 });
  expect(listed.models).toMatchObject([
    { id: "openai/gpt-oss-20b", contextWindow: 1234, cost: { input: expect.any(Number) } },
  ]);
});

test("a slip in models.json is named, with exit code 2", async () => {
  const project = new Project({ "../home/models.json": { providers: { mine: { baseURL: "http://127.0.0.1:1" } } } });
  const run = await tenon(project, ["-p", "hi"]);
  expect(run).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(
      /^tenon: [^:]+:catalog failed to start: \S+models\.json: .*mine has an unknown key "baseURL"/,
    ),
  });
});

test("update --models replaces the catalog, and a failed one changes nothing", async () => {
  const source = structuredClone(await waitForUpdate());
  source
    .find(({ id }) => id === "groq")
    .models.push({
      id: "brand-new",
      match: { equals: "brand-new" },
      context_window: 5000,
      prices: { input_mtok: 3, output_mtok: 4 },
    });
  const bodies = [JSON.stringify(source), '{"unexpected":true}'];
  const server = createServer((_, response) => response.end(bodies.shift()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const project = new Project({
    "../home/settings.json": { catalogUrl: `http://127.0.0.1:${server.address().port}/data.json` },
  });
  const listed = async () => (await tenon(project, ["models", "list", "brand-new", "--all"])).stdout;

  expect((await tenon(project, ["update", "--models", "--offline"])).code).toBe(2);
  expect(await listed()).toContain("No model");
  expect(await tenon(project, ["update", "--models"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("now has"),
  });
  expect(await listed()).toMatch(/groq\/brand-new +5K +3 \/ 4/);
  expect(await tenon(project, ["update", "--models"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("still in use"),
  });
  expect(await listed()).toContain("groq/brand-new");
});
