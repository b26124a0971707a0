import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { callTool, failWith, reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";

const spent = (headers = {}) =>
  failWith(429, { error: { message: "No quota left.", code: "insufficient_quota" } }, headers);
const OUTAGE_EVENTS = ["model_fallback", "provider_stalled", "provider_recovered"];

async function twoProviders(first, second, ...args) {
  const [a, b] = [await startModel(first), await startModel(second)];
  const provider = ({ baseUrl }) => ({ baseUrl, models: [{ id: "one" }, { id: "two" }] });
  const files = { "../home/models.json": { providers: { a: provider(a), b: provider(b) } }, "f.txt": "seen" };
  const app = await bootFixture({ files, args, modelArgs: () => ["--models", "a/one,a/two,b/one"] });
  const run = async () => {
    const result = await app.prompt();
    return { ...result, outage: result.events.filter(({ type }) => OUTAGE_EVENTS.includes(type)) };
  };
  return { app, a, b, run };
}

test("a spent account moves the work, in mid-task, to the next scoped model of another provider", async () => {
  const { app, a, b, run } = await twoProviders([callTool("read", { path: "f.txt" }), spent()], [reply("From b.")]);

  expect(await run()).toMatchObject({
    status: "done",
    text: "From b.",
    outage: [{ type: "model_fallback", from: "a/one", to: "b/one" }],
  });
  expect(b.requests[0].body.messages).toEqual(a.requests[1].body.messages);
  const changes = (await app.session()).log.entries.filter(({ type }) => type === "model_change");
  expect(changes.map(({ provider }) => provider)).toEqual(["a", "b"]);
});

test("with none left it waits for the earliest reset, and says when it has recovered", async () => {
  const { run } = await twoProviders(
    [spent({ "retry-after-ms": "300" }), reply("Back.")],
    [failWith(401, { error: "Bad key." })],
  );

  expect(await run()).toMatchObject({
    text: "Back.",
    outage: [
      { type: "model_fallback", to: "b/one" },
      { type: "provider_stalled", reason: "auth", resumesAt: expect.any(Number) },
      { type: "model_fallback", to: "a/one" },
      { type: "provider_recovered", model: "a/one" },
    ],
  });
});

test.each([
  ["no reset is known", [spent()]],
  ["the reset is too far off", [spent({ "retry-after": "86400" })]],
  ["the limit outlasts its resets", Array(3).fill(spent({ "retry-after-ms": "1" }))],
])("the run fails when %s", async (_, script) => {
  const { a, run } = await twoProviders(script, [spent()]);
  const result = await run();
  expect(result).toMatchObject({ status: "failed", error: { code: "provider_account" } });
  expect(result.outage.at(-1)).toMatchObject({ type: "provider_stalled", reason: "quota" });
  expect(a.steps).toEqual([]);
});

test("the wait can be aborted", async () => {
  const { app, run } = await twoProviders([spent({ "retry-after": "3000" })], [spent()]);
  const session = await app.session();
  session.subscribe(({ type }) => type === "provider_stalled" && void session.abort());
  expect((await run()).status).toBe("aborted");
});

test("other failures never move the conversation to another provider", async () => {
  const { b, run } = await twoProviders([failWith(400, { error: "Bad request." })], []);
  expect((await run()).status).toBe("failed");
  expect(b.requests).toEqual([]);
});
