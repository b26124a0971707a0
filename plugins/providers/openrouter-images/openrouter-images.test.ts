import { ImageGeneration } from "tenon/plugin-api/image-generation";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { failWith, reply, TEST_KEY } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";

async function setUp(...steps) {
  const server = await startModel(steps);
  const models = [
    { id: "acme/painter", type: "image" },
    { id: "acme/talker", type: "chat" },
  ];
  const app = await bootFixture({
    files: { "../home/models.json": { providers: { openrouter: { baseUrl: server.baseUrl, models } } } },
    env: { OPENROUTER_API_KEY: TEST_KEY },
  });
  const service = await app.scope.load(ImageGeneration);
  const generate = (request = {}) =>
    service.generate(app.scope, { model: "openrouter/acme/painter", prompt: "A joint", ...request });
  return { server, generate };
}

const drawn = (url: string) =>
  failWith(200, {
    choices: [{ message: { content: "Here.", images: [{ type: "image_url", image_url: { url } }] } }],
    usage: { prompt_tokens: 5, completion_tokens: 1290, cost: 0.04 },
  });

test("an image comes back with what it cost", async () => {
  const { server, generate } = await setUp(drawn("data:image/png;base64,AAAA"));
  expect(await generate({ images: [{ type: "image", mimeType: "image/jpeg", data: "BBBB" }] })).toMatchObject({
    images: [{ type: "image", mimeType: "image/png", data: "AAAA" }],
    text: "Here.",
    usage: { input: 5, output: 1290, cost: { total: 0.04 } },
  });
  expect(server.requests[0]).toMatchObject({
    headers: { authorization: `Bearer ${TEST_KEY}` },
    body: {
      model: "acme/painter",
      modalities: ["image", "text"],
      messages: [{ content: [{ text: "A joint" }, { image_url: { url: "data:image/jpeg;base64,BBBB" } }] }],
    },
  });
});

test("a refusal, a server's error and a chat model each fail with their cause", async () => {
  const { generate } = await setUp(reply("I cannot draw that."), failWith(402, { error: { message: "No credits" } }));
  await expect(generate()).rejects.toThrow("made no image. I cannot draw that.");
  await expect(generate()).rejects.toMatchObject({ kind: "account" });
  await expect(generate({ model: "openrouter/acme/talker" })).rejects.toThrow("not an image model");
});
