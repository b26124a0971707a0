import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packageJson, ROOT } from "../../cli/build/source-tree.ts";
import { tenon } from "../../fixtures/cli.ts";
import { callTool, reply } from "../../fixtures/model/script.ts";
import { startModel } from "../../fixtures/model/server.ts";
import { Project } from "../../fixtures/project.ts";

/** Unpacks the package, with links in place of an install of its dependencies. */
function addPackedTenon(project: Project): void {
  execFileSync("npm", ["run", "--silent", "build:types"], { cwd: ROOT });
  const packing = ["pack", "--silent", "--ignore-scripts", "--pack-destination", project.dir];
  const archive = join(project.dir, execFileSync("npm", packing, { cwd: ROOT, encoding: "utf8" }).trim());
  mkdirSync(project.path("node_modules/tenon"), { recursive: true });
  execFileSync("tar", ["xf", archive, "--strip-components=1", "-C", project.path("node_modules/tenon")]);
  for (const name of [...Object.keys(packageJson.dependencies), "@types/node"]) {
    mkdirSync(dirname(project.path(`node_modules/${name}`)), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), project.path(`node_modules/${name}`));
  }
}

test("the SDK's examples run and type-check against the packed package", async () => {
  const page = readFileSync(join(ROOT, "docs/sdk.md"), "utf8");
  const [agent, client] = [...page.matchAll(/^```js\n([^]*?)^```/gm)].map(([, code]) => code);
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2023", types: ["node"] };
  const project = new Project({
    "agent.mjs": agent,
    "client.mjs": client,
    "agent.mts": agent,
    "client.mts": client,
    "tsconfig.json": { compilerOptions },
  });
  addPackedTenon(project);

  const model = await startModel([callTool("double", { n: 21 }), reply("It is 42."), reply("Explained.")]);
  const env = { OPENAI_API_KEY: "test-key-0123456789", OPENAI_BASE_URL: model.baseUrl };
  const run = (...command) => tenon(project, [], { command: [process.execPath, ...command], env });
  expect(await run("agent.mjs")).toMatchObject({ stdout: "It is 42.\n", stderr: "", code: 0 });
  expect(model.requests[1].body.input.at(-1)).toMatchObject({ output: "42" });
  expect(await run("client.mjs")).toMatchObject({ stdout: "Explained.\n110\n", stderr: "", code: 0 });
  expect((await run("-p", 'typeof require("tenon").createAgent')).stdout).toBe("function\n");

  const check = () => tenon(project, [], { command: [join(ROOT, "node_modules/.bin/tsc")] });
  expect(await check()).toMatchObject({ stdout: "", code: 0 });
  project.write({
    "agent.mts": agent.replace("2 * n", "n.trim()"),
    "client.mts": client.replace("get_session_stats", "get_state"),
  });
  expect((await check()).stdout).toMatch(/'trim'[^]*'tokens'/);
});
