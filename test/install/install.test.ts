import { execFile } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT } from "../../cli/build/source-tree.ts";
import { runScripted, samplePlugin } from "../../fixtures/cli.ts";
import { callTools, reply } from "../../fixtures/model/script.ts";
import { Project } from "../../fixtures/project.ts";

/** This machine's registry and compiler, without the checkout's tools that `npm run` puts on the PATH. */
function installEnvironment(prefix: string) {
  const PATH = process.env.PATH.split(":").filter((directory) => !directory.endsWith("node_modules/.bin"));
  const own = Object.entries(process.env).filter(([name]) => !/^(NODE_ENV|npm_config_\w*prefix)$/i.test(name));
  return { ...Object.fromEntries(own), PATH: PATH.join(":"), npm_config_prefix: prefix };
}

// Each installs the last commit, not the working tree.
test.each(['npm install -g --install-links "git+file://$PWD"', 'npm install -g "./$(npm pack --silent)"'])(
  "%s, in a fresh clone, gives a tenon that works without the clone",
  async (command) => {
    const project = new Project({ "a.js": "// NOTE one\n// NOTE two\n" });
    const [clone, prefix] = [project.path("../clone"), project.path("../prefix")];
    copyFileSync(samplePlugin("review.ts"), project.path("review.ts"));
    project.git("clone", "--quiet", ROOT, clone);

    await promisify(execFile)("sh", ["-c", command], { cwd: clone, env: installEnvironment(prefix) });
    rmSync(clone, { recursive: true });

    const calls = callTools(
      ["count_notes", { path: "a.js" }],
      ["bash", { command: "echo hello" }],
      ["grep", { pattern: "NOTE two", path: "a.js" }],
    );
    const args = ["-e", "./review.ts", "--tools", "+grep", "--yes", "-p", "review"];
    const run = await runScripted(project, [calls, reply("Reviewed.")], args, { command: [`${prefix}/bin/tenon`] });

    expect(run).toMatchObject({ code: 0, stdout: "Reviewed.\n" });
    expect(run.requests[1].messages.slice(-3).map(({ content }) => content)).toEqual([
      "2 notes",
      "hello",
      expect.stringContaining("// NOTE two"),
    ]);
    expect(project.exists("../home/sessions/sessions.db")).toBe(true);
  },
);
