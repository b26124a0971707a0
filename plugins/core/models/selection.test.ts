import { once } from "node:events";
import { createServer } from "node:http";
import { Models } from "tenon/plugin-api/models";
import { describe, expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { Project } from "../../../fixtures/project.ts";

const ANTHROPIC = { ANTHROPIC_API_KEY: "key-for-anthropic" };
const OPENAI = { OPENAI_API_KEY: "key-for-openai" };
const GROQ = { GROQ_API_KEY: "key-for-groq" };
const AWS = { AWS_ACCESS_KEY_ID: "for-s3" };
const OPENROUTER = { OPENROUTER_API_KEY: "key-for-openrouter" };

/** Selects a model as the command line would. No request is made to a hosted vendor. */
async function select(args, env = {}, files = {}, previous) {
  const app = await bootFixture({ modelArgs: () => [], args, env, files });
  const models = await app.scope.load(Models);
  const model = await models.select(app.scope, { previous });
  return {
    ...model,
    label: `${model.provider}/${model.id}:${model.thinkingLevel}`,
    warnings: app.warnings,
    key: (await models.authorise(model)).apiKey,
  };
}

const settings = (values) => ({ "../home/settings.json": values });

/** Serves fixed JSON by path, as local model servers do. */
async function serve(routes) {
  const server = createServer(({ url }, response) =>
    response.writeHead(routes[url] ? 200 : 404).end(JSON.stringify(routes[url] ?? {})),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

describe("naming a model", () => {
  test.each([
    [[], ANTHROPIC, "anthropic/claude-sonnet-5-5:medium"],
    [[], { ...GROQ, ...OPENAI }, "openai/gpt-5.6-sol:medium"],
    [[], { GEMINI_API_KEY: "k" }, "google/gemini-3.8-flash:medium"],
    [["--model", "opus"], ANTHROPIC, "anthropic/claude-opus-5-5:medium"],
    [["--model", "Sonnet 4.5:high"], ANTHROPIC, "anthropic/claude-sonnet-4-5:high"],
    [["--model", "sonnet:high", "--thinking", "low"], ANTHROPIC, "anthropic/claude-sonnet-5-5:low"],
    [["--model", "sonnet-4-5:max"], ANTHROPIC, "anthropic/claude-sonnet-4-5:high"],
    [
      ["--model", "claude-sonnet-4-5-20250929"],
      { ...ANTHROPIC, ...AWS },
      "anthropic/claude-sonnet-4-5-20250929:medium",
    ],
    [["--model", "claude-sonnet-4.5"], ANTHROPIC, "anthropic/claude-sonnet-4-5:medium"],
    [["--model", "claude-sonnet-4.5"], OPENROUTER, "openrouter/anthropic/claude-sonnet-4.5:medium"],
    [["--model", "openai/gpt-5.1-codex"], OPENAI, "openai/gpt-5.1-codex:medium"],
    [["--models", "gpt-5.1-codex"], OPENAI, "openai/gpt-5.1-codex:medium"],
    [["--model", "MiniMax-M2.5"], { MINIMAX_API_KEY: "k" }, "minimax/MiniMax-M2.5:off"],
    [["--model", "mistral-large-latest"], { MISTRAL_API_KEY: "k" }, "mistral/mistral-large-latest:off"],
    [["--model", "gemini-3.1-pro"], { GEMINI_API_KEY: "k" }, "google/gemini-3.1-pro-preview:medium"],
    [["--model", "codestral"], { MISTRAL_API_KEY: "k" }, "mistral/codestral-latest:off"],
    [["--offline"], { NVIDIA_API_KEY: "k" }, "nvidia/openai/gpt-oss-20b:medium"],
    [["--model", "gpt-5.4"], OPENROUTER, "openrouter/openai/gpt-5.4:medium"],
    [["--model", "gpt-5.4"], { ...OPENAI, ...OPENROUTER }, "openai/gpt-5.4:medium"],
    [["--model", "20b"], GROQ, "groq/openai/gpt-oss-20b:medium"],
    [["--model", "sonnet"], { ...ANTHROPIC, ...AWS }, "anthropic/claude-sonnet-5-5:medium"],
    [["--model", "bedrock/sonnet"], AWS, "bedrock/global.anthropic.claude-sonnet-5-5:medium"],
    [["--model", "gpt-4o:high"], OPENAI, "openai/gpt-4o:off"],
    [["--model", "o3:off"], OPENAI, "openai/o3:low"],
    [["--model", "anthropic/claude-sonnet-9"], ANTHROPIC, "anthropic/claude-sonnet-9:medium"],
    [["--model", "sonnet"], OPENROUTER, "openrouter/anthropic/claude-sonnet-5.5:medium"],
    [["--model", "openai/gpt-oss-120b"], GROQ, "groq/openai/gpt-oss-120b:medium"],
    [["--provider", "groq", "--model", "oss-20b"], { ...GROQ, ...OPENAI }, "groq/openai/gpt-oss-20b:medium"],
    [["--model", "deepseek-v4-flash"], { DEEPSEEK_API_KEY: "k" }, "deepseek/deepseek-v4-flash:high"],
    [["--models", "nothing-like-it,*HAIKU*:low,opus"], ANTHROPIC, "anthropic/claude-haiku-5-5:low"],
    [["--model", "groq/llama-3.3-70b-versatile", "--api-key", "given"], {}, "groq/llama-3.3-70b-versatile:off"],
    [["--models", "groq/llama-3.3-70b-versatile", "--api-key", "given"], {}, "groq/llama-3.3-70b-versatile:off"],
  ])("%j with %j", async (args, env, label) => {
    expect((await select(args, env)).label).toBe(label);
  });

  test.each([
    [[], {}, "no_model", /1\. .*API_KEY[^]*2\. .*auth login[^]*3\. .*Ollama/],
    [[], { GITHUB_TOKEN: "for-gh", AWS_ACCESS_KEY_ID: "for-s3" }, "no_model", /quickest/],
    [["--model", "sonnet"], { ...ANTHROPIC, ...OPENROUTER }, "ambiguous_model", /--provider/],
    [["--model", "sonnet", "--api-key", "whose"], OPENROUTER, "ambiguous_model", /--provider/],
    [["--model", "claude-opus-5-5"], OPENAI, "missing_key", /ANTHROPIC_API_KEY/],
    [["--models", "sonnet", "--api-key", "whose"], {}, "ambiguous_model", /anthropic\/sonnet/],
    [["--model", "nova"], AWS, "missing_key", /OPENROUTER_API_KEY/],
    [["--models", "*sonnet*"], AWS, "unknown_model", /tenon providers/],
    [["--model", "openai/gpt-4.1"], { GITHUB_TOKEN: "for-gh" }, "missing_key", /OPENAI_API_KEY/],
    [["--model", "gpt-4p"], OPENAI, "unknown_model", /Did you mean gpt-4/],
    [["--provider", "antropic", "--model", "x"], {}, "unknown_provider", /Did you mean anthropic/],
    [["--provider", "groq"], GROQ, "bad_flag", /--model/],
    [["--api-key", "stray"], ANTHROPIC, "bad_flag", /--model/],
    [["--model", "groq/x", "--api", "responsse"], GROQ, "unknown_api", /Did you mean responses/],
    [["--model", "azure/gpt-5"], { AZURE_OPENAI_API_KEY: "k" }, "bad_base_url", /--base-url/],
  ])("%j with %j is a usage error", async (args, env, code, remedy) => {
    await expect(select(args, env)).rejects.toMatchObject({ code, exitCode: 2, remedy: expect.stringMatching(remedy) });
  });

  test("a size is not a version", async () => {
    expect((await select(["--model", "gpt"], OPENROUTER)).id).toMatch(/^openai\/gpt-\d/);
  });

  test("flags beat a resumed session's model, which beats the settings", async () => {
    const files = settings({
      defaultModel: "opus",
      defaultProvider: "anthropic",
      modelThinkingLevels: { "anthropic/claude-opus-5-5": "xhigh" },
    });
    const previous = { provider: "groq", modelId: "openai/gpt-oss-20b", thinkingLevel: "low" };
    const env = { ...ANTHROPIC, ...GROQ };
    expect((await select([], env, files)).label).toBe("anthropic/claude-opus-5-5:xhigh");
    expect((await select([], env, files, previous)).label).toBe("groq/openai/gpt-oss-20b:low");
    expect((await select(["--model", "haiku"], env, files, previous)).label).toBe("anthropic/claude-haiku-5-5:medium");
    await expect(select([], ANTHROPIC, files, previous)).rejects.toThrow(/This session used groq.*no API key/);
  });
});

describe("modelPolicy", () => {
  const files = settings({ modelPolicy: { deny: ["*-5-5", "*fable*"] } });

  test("hidden models are passed over, and naming one fails with the pattern", async () => {
    expect((await select(["--model", "opus"], ANTHROPIC, files)).id).toBe("claude-opus-5");
    expect((await select([], ANTHROPIC, files)).id).not.toMatch(/5-5|fable/);
    for (const name of ["claude-opus-5-5", "fable", "anthropic/claude-opus-5-5", "anthropic/fable"]) {
      await expect(select(["--model", name], ANTHROPIC, files)).rejects.toThrow(/modelPolicy \(deny \*/);
    }
  });

  test("an allow list is exclusive, and a project cannot undo the user's deny", async () => {
    const both = { ...files, ".tenon/settings.json": { modelPolicy: { deny: [], allow: ["anthropic/*opus*"] } } };
    expect((await select(["-a"], { ...ANTHROPIC, ...OPENAI }, both)).id).toBe("claude-opus-5");
    await expect(select(["-a", "--model", "gpt-4o"], OPENAI, both)).rejects.toThrow("allow anthropic/*opus*");
  });

  test("lists leave them out, and say how many and why", async () => {
    const run = await tenon(new Project(files), ["--list-models", "opus 5"], { env: ANTHROPIC });
    expect(run.stdout).toMatch(/^anthropic\/claude-opus-5 +1M +5 \/ 25 +thinking$/m);
    expect(run.stdout).not.toContain("opus-5-5");
    expect(run.stdout).toContain("1 hidden by modelPolicy: deny *-5-5");
  });
});

describe("keys and servers", () => {
  test("a key in the environment is all that a prompt needs, and the reply is priced", async () => {
    const model = await startModel([reply("Hello.")]);
    const project = new Project({ "../home/models.json": { providers: { groq: { baseUrl: model.baseUrl } } } });

    const run = await tenon(project, ["-p", "hi", "--summary-json"], { env: GROQ });

    expect(JSON.parse(run.stdout)).toMatchObject({
      reply: "Hello.",
      cost: expect.closeTo((60 * 0.15 + 40 * 0.075 + 10 * 0.6) / 1e6, 9),
    });
    expect(model.requests[0]).toMatchObject({
      headers: { authorization: "Bearer key-for-groq" },
      body: { model: "openai/gpt-oss-120b", reasoning_effort: "medium" },
    });
  });

  test("a vendor's key never goes to --base-url", async () => {
    const run = await runScripted(new Project(), [reply("ok")], ["--provider", "groq", "-p", "hi"], {
      env: { ...GROQ, ...OPENAI },
    });
    expect(run.code).toBe(0);
    expect(JSON.stringify(run.model.requests[0].headers)).not.toContain("key-for");
    expect(
      (await select(["--model", "groq/x", "--provider", "groq", "--base-url", "https://api.groq.com/other"], GROQ)).key,
    ).toBe("key-for-groq");
  });

  async function localServers(routes) {
    const origin = await serve(routes);
    const providers = Object.fromEntries(
      ["ollama", "lmstudio", "llama.cpp", "vllm"].map((id) => [id, { baseUrl: `${origin}/${id}/v1` }]),
    );
    return { "../home/models.json": { providers } };
  }
  const LOOK = { TENON_FIND_LOCAL_SERVERS: "1" };

  test("with no key, a running local server is used, with the window that it reports", async () => {
    const studio = await localServers({
      "/lmstudio/v1/models": {
        data: ["text-embedding-x", "idle", "qwen3:8b"].map((id) => ({ id, owned_by: "organization_owner" })),
      },
      "/lmstudio/api/v0/models": {
        data: [
          { id: "qwen3:8b", type: "llm", state: "loaded", loaded_context_length: 4096, max_context_length: 40_000 },
        ],
      },
      "/vllm/v1/models": { data: [{ id: "org/big-coder", max_model_len: 65_536 }] },
    });
    expect(await select([], LOOK, studio)).toMatchObject({
      label: "lmstudio/qwen3:8b:off",
      contextWindow: 4096,
      input: ["text"],
    });
    expect(await select(["--model", "big-coder"], LOOK, studio)).toMatchObject({
      label: "vllm/org/big-coder:off",
      contextWindow: 65_536,
    });
    expect((await select([], { ...LOOK, ...GROQ }, studio)).provider).toBe("groq");
    await expect(select([], {}, studio)).rejects.toMatchObject({ code: "no_model" });

    const { stdout } = await tenon(new Project(studio), ["providers"], { env: { ...LOOK, ...GROQ } });
    expect(stdout).toMatch(/^groq +yes +credentials from GROQ_API_KEY$[^]*^ollama +no +not running[^]*^vllm +yes/m);
  });

  const own = (providers) => ({ "../home/models.json": { providers } });

  test("a server in models.json is used before a vendor, which does not stand in when it is down", async () => {
    const baseUrl = await serve({ "/v1/models": { data: [{ id: "first" }] } });
    const down = { baseUrl: `${baseUrl}/gone/v1` };
    expect((await select([], ANTHROPIC, own({ down, mine: { baseUrl } }))).label).toBe("mine/first:off");
    await expect(select([], ANTHROPIC, own({ down }))).rejects.toThrow(/down in models.json listed no models/);
    await expect(select([], ANTHROPIC, own({ antropic: { apiKey: "k" } }))).rejects.toThrow(/antropic .* no baseUrl/);
  });

  test("a local server's defaultModel is used, and a name without its tag is not taken for another model", async () => {
    const data = ["qwen3-coder:30b", "qwen3:8b", "other"].map((id) => ({ id }));
    const files = own({ mine: { baseUrl: await serve({ "/v1/models": { data } }), defaultModel: "other" } });
    expect((await select([], {}, files)).id).toBe("other");
    expect((await select(["--model", "mine/qwen3"], {}, files)).id).toBe("qwen3:8b");
  });

  test("an override's baseUrl applies to a model that is also listed", async () => {
    const modelOverrides = { m: { baseUrl: "https://b.invalid/v1" } };
    const files = own({ mine: { baseUrl: "https://a.invalid/v1", models: [{ id: "m" }], modelOverrides } });
    expect((await select([], {}, files)).baseUrl).toBe("https://b.invalid/v1");
  });

  test("--base-url alone uses the server's first model", async () => {
    const origin = await serve({ "/v1/models": { data: [{ id: "only", context_length: 9000 }] } });
    expect(await select(["--base-url", origin])).toMatchObject({
      label: "openai-compatible/only:off",
      contextWindow: 9000,
    });
  });
});

test("a session that was held at --base-url is not continued at the vendor unasked", async () => {
  const vendor = await startModel([reply("Moved.")]);
  const project = new Project({ "../home/models.json": { providers: { groq: { baseUrl: vendor.baseUrl } } } });
  await runScripted(project, [reply("ok")], ["--provider", "groq", "-p", "private"]);

  const refused = await tenon(project, ["-c", "-p", "more"], { env: GROQ });

  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(`would now go to ${vendor.origin}`) });
  expect(vendor.requests).toEqual([]);
  expect((await tenon(project, ["-c", "--model", "groq/x", "-p", "more"], { env: GROQ })).stdout).toBe("Moved.\n");
});
