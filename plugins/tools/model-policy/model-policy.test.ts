import { Models } from "tenon/plugin-api/models";
import { Ui } from "tenon/plugin-api/ui";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

const SETTINGS = "../home/settings.json";
const boot = (modelPolicy, ...args) =>
  bootFixture({ files: { [SETTINGS]: { modelPolicy } }, args, env: { GROQ_API_KEY: "k" } });
const saved = (app) => JSON.parse(app.project.read(SETTINGS)).modelPolicy;

test("the model may tighten the policy, which is saved and holds at once", async () => {
  const app = await boot({});
  expect((await app.call("model_policy", { action: "deny", pattern: "groq/*" })).text).toBe(
    '{"allow":[],"deny":["groq/*"]}',
  );
  expect(saved(app)).toEqual({ deny: ["groq/*"] });
  await expect(app.scope.use(Models).select(app.scope, { choice: { model: "groq/x" } })).rejects.toThrow("deny groq/*");
});

test.each([
  ["deny", "*scripted"],
  ["allow", "groq/*"],
])("%s %s is refused, since it would rule out the running model", async (action, pattern) => {
  const app = await boot({});
  expect(await app.call("model_policy", { action, pattern })).toMatchObject({
    isError: true,
    text: expect.stringContaining("which is running"),
  });
  expect(saved(app)).toEqual({});
});

test.each([
  ["remove", "groq/*", { allow: ["scripted"], deny: [] }],
  ["remove", "scripted", { allow: [], deny: ["groq/*"] }],
  ["allow", "*", { allow: ["scripted", "*"], deny: ["groq/*"] }],
])("%s %s needs the user, even under --yolo", async (action, pattern, loosened) => {
  const policy = { allow: ["scripted"], deny: ["groq/*"] };
  const app = await boot(policy, "--yolo");
  expect((await app.call("model_policy", { action, pattern })).text).toContain("Only the user");
  const answers = ["Refuse", "Allow"];
  (await app.session()).scope.provide(Ui, { select: async () => answers.shift() });

  expect((await app.call("model_policy", { action, pattern })).text).toContain("did not allow");
  expect(saved(app)).toEqual(policy);
  expect((await app.call("model_policy", { action, pattern })).isError).toBe(false);
  expect(saved(app)).toEqual(loosened);
});
