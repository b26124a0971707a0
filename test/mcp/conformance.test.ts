// The official suite's client scenarios. It is installed outside the repository, with the Node that it needs.
import { execFile, execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { TENON } from "../../fixtures/cli.ts";
import { Project } from "../../fixtures/project.ts";

const PREFIX = join(tmpdir(), "tenon-mcp-conformance-0.1.16");
const NODE = join(PREFIX, "node_modules/node/bin/node");
const SUITE = join(PREFIX, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
/** docs/mcp.md says why. */
const EXCEPTIONS = ["auth/cross-app-access-complete-flow"];

if (!existsSync(NODE) || !existsSync(SUITE))
  execFileSync("npm", ["install", "--prefix", PREFIX, "@modelcontextprotocol/conformance@0.1.16", "node@24.24.0"]);
const listed = execFileSync(NODE, [SUITE, "list", "--client"], { encoding: "utf8" });
const scenarios = [...listed.matchAll(/^ +- (\S+)/gm)].map(([, name]) => name);

test("the suite has the scenarios that the manual counts", () => {
  expect(scenarios).toHaveLength(26);
});

test.each(scenarios.filter((name) => !EXCEPTIONS.includes(name)))("%s", async (scenario) => {
  const { cwd, env } = new Project();
  const command = [process.execPath, join(import.meta.dirname, "user.mjs"), TENON].join(" ");
  const args = [SUITE, "client", "--command", command, "--scenario", scenario, "--timeout", "120000"];

  const { stdout, stderr } = await promisify(execFile)(NODE, args, { cwd, env }).catch((error) => error);

  expect(stdout + stderr).toMatch(/Passed: [1-9]\d*\/\d+, 0 failed, 0 warnings[^]*OVERALL: PASSED/);
});
