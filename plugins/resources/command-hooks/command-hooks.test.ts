import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const settings = (...commandHooks) => ({ "../home/settings.json": { commandHooks } });

test("a hook blocks a call by failing, and another formats what was written", async () => {
  const app = await bootFixture({
    files: settings(
      { on: "beforeTool", tools: ["Write"], command: `! grep -q '"content":"bad' || { echo Not that. >&2; exit 1; }` },
      { on: "afterTool", tools: ["write", "edit"], command: `echo formatted >> "$TENON_FILE"` },
      { on: "afterTool", tools: ["read"], command: "echo Too long.; exit 3" },
    ),
  });
  expect((await app.call("write", { path: "b.txt", content: "bad" })).text).toContain("Not that.");
  const path = "$(touch x); a.txt";
  await app.call("write", { path, content: "good\n" });
  expect([app.project.read(path), app.project.exists("b.txt"), app.project.exists("x")]).toEqual([
    "good\nformatted\n",
    false,
    false,
  ]);
  expect(await app.call("read", { path })).toMatchObject({
    isError: false,
    text: expect.stringMatching(/exit code 3\.\nToo long/),
  });
});

test("a blocking hook that hangs refuses the call", async () => {
  const app = await bootFixture({ files: settings({ on: "beforeTool", command: "sleep 600", timeout: 0.2 }) });
  expect((await app.call("write", { path: "a.txt", content: "" })).text).toContain("timed out");
  expect(app.project.exists("a.txt")).toBe(false);
});

test("a prompt's hook adds context, the last hook is waited for, and an untrusted project's never runs", async () => {
  const project = new Project({
    ...settings({ on: "prompt", command: "echo On branch x." }, { on: "runEnd", command: "sleep 0.1; cat > end.json" }),
    ".tenon/settings.json": { commandHooks: [{ on: "prompt", command: "touch ran" }] },
  });
  const run = await runScripted(project, [reply("ok")], ["-p", "go"]);
  expect(JSON.stringify(run.requests[0].messages)).toContain("On branch x.");
  expect(JSON.parse(project.read("end.json"))).toMatchObject({ on: "runEnd", aborted: false });
  expect(project.exists("ran")).toBe(false);
});
