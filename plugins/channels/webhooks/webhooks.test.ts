import { expect, test } from "vitest";
import { tenon } from "../../../fixtures/cli.ts";
import { eventually, fakeTelegram, launchGateway, pair } from "../../../fixtures/gateway.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { Project } from "../../../fixtures/project.ts";

const TOKEN = "a-hook-token-0123456789";

async function start(project, script, { args = [], env = {} } = {}) {
  const options = { args: ["--hooks", "--set", "webhooks.port=0", ...args], env: { TENON_HOOKS_TOKEN: TOKEN, ...env } };
  const gateway = await launchGateway(project, script, options);
  await eventually(() => gateway.output.stderr).toContain("/hooks/agent");
  const [url] = /http\S+\/hooks\/agent/.exec(gateway.output.stderr);
  async function post(body, headers = {}, address = url) {
    const request = {
      method: "POST",
      body: JSON.stringify(body),
      headers: { authorization: `Bearer ${TOKEN}`, ...headers },
    };
    const response = await fetch(address, request);
    return { http: response.status, ...(await response.json()) };
  }
  return { ...gateway, url, post };
}

test("a hook runs unattended, keeps a session by its key, and runs once for one Idempotency-Key", async () => {
  const project = new Project();
  const script = [callTool("write", { path: "a.txt", content: "" }), reply("One."), reply("Two."), reply("Three.")];
  const { post, model, prompts } = await start(project, script, { args: ["--permission-mode", "ask"] });
  expect(await post({ message: "/exit", sessionKey: "ci" })).toEqual({ http: 200, status: "done", reply: "One." });
  const twice = await Promise.all(
    [1, 2].map(() => post({ message: "b", sessionKey: "ci" }, { "idempotency-key": "k" })),
  );
  expect(twice.map(({ status }) => status).toSorted()).toEqual(["done", "duplicate"]);
  await post({ message: "c", name: "deploy" });

  expect(prompts()).toEqual(["/exit", "/exit", "b", 'From the webhook "deploy":\nc']);
  expect(model.requests.slice(2).map(({ body }) => JSON.stringify(body).includes("One."))).toEqual([true, false]);
  expect(project.exists("a.txt")).toBe(false);
  const own = await startModel([reply("Mine.")]);
  const continued = await tenon(project, ["--base-url", own.baseUrl, "--model", "scripted", "-c", "-p", "hi"]);
  expect(continued.stderr).toContain("no session to continue");
});

test("the token opens only its route, only as a header, and a bad body reaches no model", async () => {
  const { post, url, model } = await start(new Project(), []);
  const statuses = await Promise.all([
    post({ message: "a" }, { authorization: "Bearer wrong" }),
    post({ message: "a" }, { authorization: "" }, `${url}?token=${TOKEN}`),
    post({ messages: [] }, {}, url.replace("/hooks/agent", "/v1/chat/completions")),
    post({ message: " " }),
    post({ message: "a", deliver: { channel: "telegram", to: "1" } }),
    post({ message: "a".repeat(66_000) }),
  ]);
  expect(statuses.map(({ http }) => http)).toEqual([401, 401, 403, 400, 400, 413]);
  expect(model.requests).toEqual([]);
});

test("a reply is delivered to a paired sender, and to nobody else", async () => {
  const [project, telegram] = [new Project(), await fakeTelegram()];
  await pair(project, "telegram", 1);
  const { post } = await start(project, [reply("Built.")], telegram);
  for (const sender of [1, 2]) telegram.write(sender, "/help");
  await eventually(() => telegram.state.sent).toHaveLength(2);
  const deliverTo = async (to) => (await post({ message: "a", deliver: { channel: "telegram", to } })).http;
  expect([await deliverTo("2"), await deliverTo("1")]).toEqual([400, 202]);
  await eventually(() => telegram.textsTo(1).at(-1)).toBe("Built.");
});

test("over budget it answers 429, and the same key may be tried again", async () => {
  const model = await startModel([]);
  const priced = { baseUrl: model.baseUrl, models: [{ id: "scripted", cost: { input: 10, output: 10 } }] };
  const project = new Project({ "../home/models.json": { providers: { priced } } });
  const { post } = await start(project, [], { args: ["--provider", "priced", "--max-cost", "0"] });
  for (const _ of [1, 2])
    expect(await post({ message: "a" }, { "idempotency-key": "k" })).toMatchObject({
      http: 429,
      error: { code: "budget_exceeded" },
    });
});
