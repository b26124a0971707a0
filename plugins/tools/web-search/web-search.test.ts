import { SessionLibrary } from "tenon/plugin-api/session-library";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { callTool, reply, TEST_KEY } from "../../../fixtures/model/script.ts";
import { startSite } from "../../../fixtures/site.ts";

const ARGS = ["--tools", "+web_search", "--allow", "web_search"];
const json = (response, body) =>
  void response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
const page = { title: "Joints", url: "https://example.com/joints" };

const HOSTED = [
  {
    provider: "anthropic",
    id: "claude-sonnet-4-5",
    tool: { type: "web_search_20250305", name: "web_search", max_uses: 3 },
    fee: 0.01,
    body: {
      type: "message",
      stop_reason: "end_turn",
      usage: { input_tokens: 1, output_tokens: 1 },
      content: [
        { type: "server_tool_use", id: "s", name: "web_search", input: { query: "mortise" } },
        { type: "web_search_tool_result", tool_use_id: "s", content: [{ type: "web_search_result", ...page }] },
        { type: "text", text: "It is " },
        { type: "text", text: "a hole." },
      ],
    },
  },
  {
    provider: "openai",
    id: "gpt-5",
    tool: { type: "web_search" },
    fee: 0.01,
    body: {
      status: "completed",
      usage: { input_tokens: 1, output_tokens: 1 },
      output: [
        { type: "web_search_call", id: "s", status: "completed" },
        {
          type: "message",
          id: "m",
          content: [{ type: "output_text", text: "It is a hole.", annotations: [{ type: "url_citation", ...page }] }],
        },
      ],
    },
  },
  {
    provider: "google",
    id: "gemini-2.5-flash",
    tool: { googleSearch: {} },
    fee: 0.035,
    body: {
      usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1 },
      candidates: [
        {
          finishReason: "STOP",
          content: { parts: [{ text: "It is a hole." }] },
          groundingMetadata: {
            webSearchQueries: ["mortise"],
            groundingChunks: [{ web: { title: page.title, uri: page.url } }],
          },
        },
      ],
    },
  },
];

const bootHosted = ({ provider, id }, steps, args = []) =>
  bootFixture({
    args: [...ARGS, ...args],
    modelArgs: (url) => ["--provider", provider, "--model", id, "--base-url", url, "--api-key", TEST_KEY],
    model: [callTool("web_search", { query: "mortise" }), ...steps, reply("Done.")],
  });

test.each(HOSTED)("$provider searches in a request of its own, and its fee is counted", async (hosted) => {
  const app = await bootHosted(hosted, [({ response }) => json(response, hosted.body)]);
  const { toolResults } = await app.prompt("A private prompt.");
  expect(toolResults[0].text).toBe(`It is a hole.\n\nSources:\n1. Joints\n   ${page.url}`);
  expect(app.model.requests[1].body.tools).toEqual([hosted.tool]);
  expect(app.model.requests[1].raw).not.toContain("private prompt");
  const { data } = (await app.session()).log.entries.find(({ customType }) => customType === "side_request");
  expect(data.usage.cost.total).toBeCloseTo(hosted.fee, 3);
});

test("a search that the budget cannot cover is not sent", async () => {
  const app = await bootHosted(HOSTED[0], [], ["--max-cost", "0.15"]);
  expect((await app.prompt()).toolResults[0].text).toContain("The budget is used up");
  expect(app.model.requests).toHaveLength(2);
});

test("the search is in the usage report", async () => {
  const app = await bootHosted(HOSTED[0], [({ response }) => json(response, HOSTED[0].body)]);
  await app.prompt();
  const [row] = await (await app.scope.load(SessionLibrary)).usage();
  expect([row.requests, row.cost > HOSTED[0].fee]).toEqual([3, true]);
});

test.each([
  ["read a page at a URL", "web_fetch"],
  ["search the internet for news", "web_search"],
  ["click a button in my web app", "browser"],
  ["find the callers of a function", "lsp"],
])("tool search for %j finds %s", async (query, name) => {
  const app = await bootFixture({ args: ["--tools", "+tool_search"] });
  expect((await app.call("tool_search", { query })).details.loaded[0]).toBe(name);
  expect(app.model.requests.map(({ raw }) => raw.includes(`{"name":"${name}"`))).toEqual([false, true]);
});

test("a provider without a search names the setting", async () => {
  const app = await bootFixture({ args: ARGS });
  expect((await app.call("web_search", { query: "a" })).text).toContain("webSearch.engine");
});

test.each([
  ["searxng", "/search", { results: [{ ...page, content: "A hole." }] }, undefined],
  ["brave", "/res/v1/web/search", { web: { results: [{ ...page, description: "A hole." }] } }, TEST_KEY],
])("%s is asked, and its failure is explained", async (engine, path, body, key) => {
  const routes = { [path]: (response) => json(response, body) };
  const site = await startSite(routes);
  const args = [...ARGS, "--set", `webSearch.engine=${engine}`, "--set", `webSearch.url=${site.origin}`];
  const app = await bootFixture({ args, env: { BRAVE_API_KEY: TEST_KEY } });
  expect((await app.call("web_search", { query: "a&b" })).text).toBe(`1. Joints\n   ${page.url}\n   A hole.`);
  expect([site.seen[0].url.includes("q=a%26b"), site.seen[0].headers["x-subscription-token"]]).toEqual([true, key]);
  routes[path] = (response) => response.writeHead(403).end("Forbidden");
  expect((await app.call("web_search", { query: "a" })).text).toMatch(/answered 403[^]*Check/);
});
