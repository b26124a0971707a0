import { Readable } from "node:stream";
import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import sharp from "sharp";
import { Http } from "tenon/plugin-api/http";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { callTool, callTools, failWith, reply, signatureOf } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { frame, wire } from "../../../fixtures/model/wires/bedrock.ts";
import { Project } from "../../../fixtures/project.ts";

const FULL = { thinking: "First I will read it.", text: "Reading é中🙂.", ...callTool("read", { path: "a.txt" }) };
const QUESTION = { modelId: "claude:0", messages: [{ role: "user", content: [{ text: "Go." }] }] };
const CREDENTIALS = { accessKeyId: "AKIDTEST", secretAccessKey: "secret-0123456789", sessionToken: "token-0123456789" };
const KEYS = {
  AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
  AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
  AWS_SESSION_TOKEN: CREDENTIALS.sessionToken,
};

// The AWS libraries read the process's own environment, and would end by asking for instance metadata.
beforeEach(() => {
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

/** The client's own transport speaks only HTTP/2. */
const requestHandler = {
  async handle({ port, path, method, headers, body }) {
    const answer = await fetch(`http://127.0.0.1:${port}${path}`, { method, headers, body });
    return {
      response: {
        statusCode: answer.status,
        headers: Object.fromEntries(answer.headers),
        body: Readable.fromWeb(answer.body),
      },
    };
  },
};

const officialClient = ({ origin }) =>
  new BedrockRuntimeClient({
    endpoint: origin,
    region: "eu-west-1",
    credentials: { ...CREDENTIALS },
    maxAttempts: 1,
    requestHandler,
  });

async function streamed(client, input = QUESTION) {
  const events = [];
  for await (const event of (await client.send(new ConverseStreamCommand(input))).stream) events.push(event);
  return events;
}

const boot = (env, { id = "global.anthropic.claude-sonnet-5-5", args = [], ...options } = {}) =>
  bootFixture({
    env,
    args: ["--set", "retry.maxRetries=0", ...args],
    modelArgs: () => ["--provider", "bedrock", "--model", id],
    ...options,
  });

/** Makes one request that never leaves the process. Returns it, if there was one, and the error. */
async function intercept(env, options) {
  // Should the spy ever miss, the request still gets no further than this server.
  const { origin } = await startModel();
  const app = await boot({ ...env, HTTPS_PROXY: origin, HTTP_PROXY: origin }, options);
  const request = vi.spyOn(await app.scope.load(Http), "request").mockRejectedValue(new Error("Intercepted."));
  const { errorMessage } = (await app.prompt()).reply;
  return { ...request.mock.calls[0]?.[0], errorMessage };
}

test("the official client reads the scripted server's replies, streamed and whole", async () => {
  const client = officialClient(await startModel([FULL, FULL]));
  const [events, whole] = [await streamed(client), await client.send(new ConverseCommand(QUESTION))];

  const joined = (pick) => events.map(({ contentBlockDelta: change }) => (change && pick(change.delta)) ?? "").join("");
  expect(joined((delta) => delta.reasoningContent?.text)).toBe(FULL.thinking);
  expect(joined((delta) => delta.reasoningContent?.signature)).toBe(signatureOf(wire.api, 0));
  expect(joined((delta) => delta.text)).toBe(FULL.text);
  expect(joined((delta) => delta.toolUse?.input)).toBe('{"path":"a.txt"}');
  expect(events.find((event) => event.contentBlockStart).contentBlockStart.start.toolUse.name).toBe("read");
  const usage = { inputTokens: 35, cacheReadInputTokens: 40, cacheWriteInputTokens: 25, outputTokens: 10 };
  expect(events.slice(-2)).toMatchObject([{ messageStop: { stopReason: "tool_use" } }, { metadata: { usage } }]);
  expect(whole).toMatchObject({ stopReason: "tool_use", usage });
  expect(whole.output.message.content).toMatchObject([
    { reasoningContent: { reasoningText: { text: FULL.thinking } } },
    { text: FULL.text },
    { toolUse: { name: "read", input: { path: "a.txt" } } },
  ]);
});

test("the official client reads the scripted server's errors", async () => {
  const { rateLimit, overflow, badKey } = wire.failures;
  const midStream = (request) =>
    void request.begin().end(Buffer.concat([request.events(FULL)[0], wire.midStreamError]));
  const client = officialClient(await startModel([rateLimit, overflow, badKey, midStream]));
  for (const name of ["Throttling", "Validation", "AccessDenied", "ServiceUnavailable"])
    await expect(streamed(client)).rejects.toMatchObject({ name: `${name}Exception` });
});

test("signs each turn as the official client signs the same bytes", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const modelId = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-sonnet-4-5-v1:0";
  const server = await startModel([FULL, callTool("ls", {}), FULL, reply("Done.")]);
  const env = { ...KEYS, AWS_REGION: "eu-west-1", AWS_ENDPOINT_URL_BEDROCK_RUNTIME: server.origin };
  await (await boot(env, { id: modelId })).prompt();
  const ours = server.requests.splice(0);

  for (const { raw, url, headers } of ours) {
    const client = officialClient(server);
    const sameBytes = (next) => (args) => {
      Object.assign(args.request, { body: raw, headers: { host: args.request.headers.host } });
      return next(args);
    };
    client.middlewareStack.addRelativeTo(sameBytes, { relation: "before", toMiddleware: "httpSigningMiddleware" });
    server.steps.push(reply("Same."));
    await streamed(client, { modelId });
    expect(server.requests.at(-1)).toMatchObject({ url, headers: { authorization: headers.authorization } });
  }
  expect(ours).toHaveLength(4);
});

test.each([
  [{ AWS_REGION: "eu-west-1", AWS_DEFAULT_REGION: "us-east-2" }, "eu-west-1", "AKIDDEFAULT"],
  [{ AWS_DEFAULT_REGION: "us-east-2", AWS_PROFILE: "work", ...KEYS }, "us-east-2", "AKIDTEST"],
  [{ AWS_PROFILE: "work" }, "ap-south-1", "AKIDWORK"],
  [{}, "us-west-2", "AKIDDEFAULT"],
])("finds the region and the credentials with %j", async (env, region, id) => {
  const files = {
    "../user/.aws/config":
      "[default]\r\nregion=us-west-2\r\n[profile work]\r\n# region = no\r\nregion = ap-south-1 ; Mumbai\r\n",
    "../user/.aws/credentials": ["default", "work"]
      .map(
        (name) =>
          `[${name}]\naws_access_key_id = AKID${name.toUpperCase()}\naws_secret_access_key = secret-of-${name}\n`,
      )
      .join(""),
  };
  const { url, headers } = await intercept(env, { files });
  expect(url.origin).toBe(`https://bedrock-runtime.${region}.amazonaws.com`);
  expect(headers.authorization).toMatch(new RegExp(`Credential=${id}/\\d+/${region}/bedrock/`));
});

test("the built program signs with a profile's keys", async () => {
  const { origin, requests } = await startModel([reply("Signed.")]);
  const project = new Project({
    "../user/.aws/credentials": "[work]\naws_access_key_id = AKIDWORK\naws_secret_access_key = secret-of-work\n",
  });
  const env = {
    AWS_PROFILE: "work",
    AWS_REGION: "eu-west-1",
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: origin,
    HTTPS_PROXY: origin,
  };
  const { stdout } = await tenon(project, ["--provider", "bedrock", "--model", "claude:0", "-p", "go"], { env });
  expect([stdout, requests[0].headers.authorization]).toEqual([
    "Signed.\n",
    expect.stringContaining("Credential=AKIDWORK/"),
  ]);
});

test("a Bearer key is used in place of a signature", async () => {
  const { headers } = await intercept({
    ...KEYS,
    AWS_REGION: "us-east-1",
    AWS_BEARER_TOKEN_BEDROCK: "bearer-0123456789",
  });
  expect(headers).toEqual({ authorization: "Bearer bearer-0123456789", "content-type": "application/json" });
});

test.each([
  [KEYS, /needs an AWS region/],
  [{ ...KEYS, AWS_REGION: "example.invalid/" }, /not an AWS region/],
  [{ AWS_REGION: "us-east-1" }, /no usable AWS credentials/],
])("says what is missing, and sends nothing (%#)", async (env, problem) => {
  expect(await intercept(env)).toEqual({ errorMessage: expect.stringMatching(problem) });
});

test.each([
  ["https://bedrock-runtime-fips.us-gov-west-1.amazonaws.com", "us-gov-west-1"],
  ["https://vpce-0a1b-c2d3.bedrock-runtime.eu-west-1.vpce.amazonaws.com", "eu-west-1"],
  ["http://bedrock-runtime.us-east-1.amazonaws.com", undefined],
  ["https://bedrock-runtime.s3-us-west-2.amazonaws.com", undefined],
  ["https://bedrock-runtime.us-east-1.amazonaws.com.example.invalid", undefined],
  ["https://gateway.invalid/bedrock", "us-east-1"],
  ["https://gateway.invalid:8443", undefined],
])("--base-url %s is signed for the region %s", async (baseUrl, region) => {
  const env = { ...KEYS, AWS_REGION: "us-east-1", AWS_ENDPOINT_URL_BEDROCK_RUNTIME: "https://gateway.invalid" };
  const { headers, errorMessage } = await intercept(env, { args: ["--base-url", baseUrl] });
  expect(headers?.authorization.split("/")[2]).toBe(region);
  expect(errorMessage).toMatch(region ? /Intercepted/ : /is not Bedrock/);
});

test("a session token that the server quotes stays out of the error", async () => {
  const server = await startModel([failWith(403, { message: `Bad signature for ${KEYS.AWS_SESSION_TOKEN}` })]);
  const app = await boot({ ...KEYS, AWS_REGION: "us-east-1", AWS_ENDPOINT_URL_BEDROCK_RUNTIME: server.origin });
  const { errorMessage } = (await app.prompt()).reply;
  expect(errorMessage).toContain("Bad signature");
  expect(errorMessage).not.toContain(KEYS.AWS_SESSION_TOKEN);
});

const withKey = (model, ...args) => boot({}, { model, args, modelArgs: (url) => wire.modelArgs(new URL(url).origin) });

test("joins redacted thinking that comes in pieces, and sends it back", async () => {
  const pieces = ["a", "bc"].map((piece) =>
    frame("contentBlockDelta", { contentBlockIndex: 9, delta: { reasoningContent: { redactedContent: btoa(piece) } } }),
  );
  const redacted = (request) =>
    void request
      .begin()
      .end(
        Buffer.concat([
          ...pieces,
          frame("contentBlockStop", { contentBlockIndex: 9 }),
          ...request.events(callTool("ls", {})),
        ]),
      );
  const app = await withKey([redacted, reply("Done.")]);
  await app.prompt();
  expect(app.model.requests[1].body.messages[1].content[0]).toEqual({
    reasoningContent: { redactedContent: btoa("abc") },
  });
});

test("a frame with a wrong checksum fails the reply", async () => {
  const damaged = (request) =>
    void request.begin().end(
      Buffer.concat(request.events(reply("Hello")))
        .toString("latin1")
        .replace("Hello", "Jello"),
      "latin1",
    );
  expect((await (await withKey([damaged])).prompt()).reply.errorMessage).toMatch(/damaged/);
});

test("a model that is not Claude gets none of Claude's fields", async () => {
  const server = await startModel([reply("Hi.")]);
  const env = { AWS_BEARER_TOKEN_BEDROCK: "bearer-0123456789", AWS_ENDPOINT_URL_BEDROCK_RUNTIME: server.origin };
  await (await boot(env, { id: "openai.gpt-oss-120b-1:0", args: ["--thinking", "high"] })).prompt();
  expect(server.requests[0].body.additionalModelRequestFields).toEqual({ reasoning_effort: "high" });
  expect(server.requests[0].raw).not.toContain("cachePoint");
});

test("a model that takes no image inside a result gets it after all the results", async () => {
  const png = await sharp({ create: { width: 8, height: 8, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  const server = await startModel([callTools(["read", { path: "red.png" }], ["ls", {}]), reply("Red.")]);
  const env = { AWS_BEARER_TOKEN_BEDROCK: "bearer-0123456789", AWS_ENDPOINT_URL_BEDROCK_RUNTIME: server.origin };

  await (await boot(env, { id: "mistral.pixtral-large-2502-v1:0", files: { "red.png": png } })).prompt();

  const { content } = server.requests[1].body.messages[2];
  expect(content.flatMap(Object.keys)).toEqual(["toolResult", "toolResult", "image"]);
  expect(content[0].toolResult.content.flatMap(Object.keys)).not.toContain("image");
});
