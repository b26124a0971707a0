import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { successorsOf } from "./successors.ts";

const AVAILABLE =
  "claude-sonnet-4-5 claude-sonnet-4-10 claude-opus-5 gpt-4o gpt-4o-2024-11-20 gpt-5 gpt-5-mini gpt-oss-120b o3 o4-mini x-1-20250101".split(
    " ",
  );

test.each([
  ["claude-3-5-sonnet-20241022", "claude-sonnet-4-10", ["claude-opus-5"]],
  ["claude-opus-5", undefined, []],
  ["gpt-4o-mini", "gpt-5-mini", ["gpt-5"]],
  ["gpt-oss-20b", undefined, []],
  ["o3-mini", "o4-mini", []],
  ["x-1-20240101", "x-1-20250101", []],
  ["x-1", undefined, []],
])("the successors of %s", (id, confident, candidates) => {
  expect(successorsOf(id, AVAILABLE)).toEqual({ confident, candidates });
});

const models = ["acme-1", "acme-2", "acme-3", "acme-2-mini"].map((id) => ({ id }));
const FILES = {
  "../home/models.json": { providers: { mine: { baseUrl: "http://127.0.0.1:9", models } } },
  "../home/settings.json": `{\n  // Keep me.\n  "defaultModel": "mine/acme-1:high",\n  "modelThinkingLevels": { "mine/acme-1": "low" },\n  "modelPolicy": { "deny": ["acme-3"] }\n}\n`,
  ".tenon/settings.json": { enabledModels: ["mine/acme-1", "other/*"] },
};

test("apply moves the user's and the project's settings to the newest allowed model of the same variant", async () => {
  const app = await bootFixture({ files: FILES, args: ["-a", "--yolo"] });

  expect((await app.call("model_upgrade", { action: "list" })).text).toBe(
    "mine/acme-1 -> acme-2 (other variants, never applied: acme-2-mini)",
  );
  expect(app.project.read("../home/settings.json")).toBe(FILES["../home/settings.json"]);
  await app.call("model_upgrade", { action: "apply" });

  expect(app.project.read("../home/settings.json")).toMatch(
    /Keep me[^]*"mine\/acme-2:high"[^]*"mine\/acme-2": "low"[^]*"acme-3"/,
  );
  expect(JSON.parse(app.project.read(".tenon/settings.json")).enabledModels.toSorted()).toEqual([
    "mine/acme-2",
    "other/*",
  ]);
  expect(app.project.exists(".tenon/settings.local.json")).toBe(false);
});

test("apply changes protected files, so --yes is not enough", async () => {
  const app = await bootFixture({ files: FILES, args: ["--yes"] });
  expect((await app.call("model_upgrade", { action: "apply" })).details.refused).toBeDefined();
  expect(app.project.read("../home/settings.json")).toBe(FILES["../home/settings.json"]);
});
