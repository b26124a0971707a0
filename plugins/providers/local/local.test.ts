import { chmodSync } from "node:fs";
import { Models } from "tenon/plugin-api/models";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { launch, processesOf, tenon } from "../../../fixtures/cli.ts";
import { Project } from "../../../fixtures/project.ts";

/** Stands in for llama-server. The model file's content says how it behaves. */
const STAND_IN = `#!/usr/bin/env node
const fs = require("node:fs");
const args = process.argv.slice(2);
const flag = (name) => args[args.lastIndexOf(name) + 1];
const key = process.env.LLAMA_API_KEY;
fs.appendFileSync("starts", JSON.stringify({ args, key, pid: process.pid }) + "\\n");
const mode = args.includes("--model") ? fs.readFileSync(flag("--model"), "utf8") : "";
if (mode === "damaged") {
  console.error("loading\\nerror: invalid magic");
  process.exit(1);
}
let polls = 0;
require("node:http").createServer((request, response) => {
  const send = (status, body) => response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  if (request.url === "/health") return send(mode === "slow" || polls++ < 2 ? 503 : 200, {});
  if (request.headers.authorization !== "Bearer " + key) return send(401, {});
  if (request.url === "/props") return send(200, { default_generation_settings: { n_ctx: 8192 } });
  send(200, { choices: [{ message: { content: "Hello." }, finish_reason: "stop" }] });
}).listen(flag("--port"), flag("--host"));
`;

function setUp(mode = "") {
  const project = new Project({ "server.cjs": STAND_IN, "m.gguf": mode, "../user/m.gguf": mode });
  project.write({ "../home/settings.json": { llamaServer: { path: "./server.cjs", args: ["--host", "0.0.0.0"] } } });
  chmodSync(project.path("server.cjs"), 0o755);
  return project;
}

const startsOf = (project: Project) =>
  project
    .read("starts")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

test.each([
  ["local/m.gguf", "--model /.*/project/m.gguf"],
  ["local/~/m.gguf", "--model /.*/user/m.gguf"],
  [
    "local/some/repo-GGUF:Q4_K_M --offline --context-window 4096",
    "--offline --hf-repo some/repo-GGUF:Q4_K_M --ctx-size 4096",
  ],
])("--model %s answers from a private server, which then ends", async (flags, expected) => {
  const project = setUp();
  const result = await tenon(project, ["--model", ...flags.split(" "), "-p", "Hi"]);
  expect(result).toMatchObject({ code: 0, stdout: "Hello.\n" });
  expect(result.stderr).not.toContain("llama-server");
  const [{ args, key }] = startsOf(project);
  expect(args.join(" ")).toMatch(new RegExp(`${expected} --host 127.0.0.1 --port \\d+$`));
  expect(key).toHaveLength(48);
  expect(args.join(" ")).not.toContain(key);
  await expect.poll(() => processesOf(project)).toEqual([]);
});

test("sessions share one server, however they name its file, and a dead one is reported and replaced", async () => {
  const project = setUp();
  const app = await bootFixture({ project, modelArgs: () => ["--model", "local/m.gguf"] });
  const [first, second] = await Promise.all([
    app.open(),
    app.open({ model: { model: `local/${project.path("m.gguf")}` } }),
  ]);
  expect(first.model).toMatchObject({ contextWindow: 8192, input: ["text"], baseUrl: second.model.baseUrl });
  await first.close();
  expect((await second.prompt("Hi")).status).toBe("done");
  expect(startsOf(project)).toHaveLength(1);

  process.kill(startsOf(project)[0].pid, "SIGKILL");
  await expect.poll(() => app.warnings.join()).toContain("was ended by SIGKILL");
  await app.scope.use(Models).select(app.scope);
  expect(startsOf(project)).toHaveLength(2);
});

test.each(["SIGINT", "SIGKILL"])("%s while the model loads leaves no server", async (signal) => {
  const project = setUp("slow");
  const { child, done } = launch(project, ["--model", "local/m.gguf", "-p", "Hi"]);
  await expect.poll(() => project.exists("starts")).toBe(true);
  child.kill(signal);
  await done;
  await expect.poll(() => processesOf(project)).toEqual([]);
});

test.each([
  [["--model", "local/m.gguf"], 1, /exited with code 1\.\n {2}loading\n {2}error: invalid magic/],
  [["--model", "local/models/typo.gguf"], 2, /no model file at .*typo.gguf/],
  [["--model", "local/m.gguf", "--set", "llamaServer.path=absent-server"], 1, /not installed.*\n.*Install llama.cpp/],
])("%j fails with its cause", async (flags, code, message) => {
  const result = await tenon(setUp("damaged"), [...flags, "-p", "Hi"]);
  expect(result).toMatchObject({ code, stderr: expect.stringMatching(message) });
});
