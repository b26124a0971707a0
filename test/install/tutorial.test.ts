import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT } from "../../cli/build/source-tree.ts";
import { callTool, reply } from "../../fixtures/model/script.ts";
import { startModel } from "../../fixtures/model/server.ts";
import { Project } from "../../fixtures/project.ts";

const run = promisify(execFile);

/** A packed tenon of the last commit, installed globally, and a shell that has it on the PATH. */
async function installPacked() {
  const project = new Project();
  const [clone, prefix] = [project.path("../clone"), project.path("../prefix")];
  project.git("clone", "--quiet", ROOT, clone);
  project.git("-C", clone, "remote", "remove", "origin");
  // Of this machine, only what npm and the compiler need.
  const tools = Object.entries(process.env).filter(([name]) =>
    /^(npm_config_(registry|nodedir|cache|userconfig)|CC|CXX|CCACHE_\w+|JOBS|NODE_EXTRA_CA_CERTS)$/i.test(name),
  );
  const setting = async (name) => [`npm_config_${name}`, (await run("npm", ["config", "get", name])).stdout.trim()];
  const env = {
    ...project.env,
    ...Object.fromEntries([...tools, ...(await Promise.all(["cache", "userconfig", "globalconfig"].map(setting)))]),
    PATH: `${prefix}/bin:${project.env.PATH}`,
    NO_COLOR: "1",
    // SQLite is compiled for each install, and its speed does not matter here.
    CFLAGS: "-O0",
    CXXFLAGS: "-O0",
  };
  const sh = async (script, cwd = project.cwd, more = {}) =>
    (await run("sh", ["-ec", script], { cwd, env: { ...env, ...more } })).stdout;
  await sh(`npm install -g --prefix "${prefix}" "./$(npm pack --silent)"`, clone);
  return { project, clone, sh };
}

/** The tutorial as one script: its commands, and a write for each block that names a file. */
function tutorialScript() {
  const blocks = readFileSync(join(ROOT, "docs/tutorial.md"), "utf8").matchAll(/^```(\w+) ?(\S*)\n([^]*?)^```/gm);
  return [...blocks]
    .map(([, kind, file, text]) => (kind === "sh" ? text : `cat > ${file} <<'END'\n${text}END\n`))
    .join("");
}

test("the tutorial works word for word against the packed tenon, which then updates itself", async () => {
  const { project, clone, sh } = await installPacked();
  const model = await startModel([callTool("count_words", { text: "a b c d e" }), reply("Five words.")]);
  project.write({ "../empty/.keep": "" });
  const env = { OPENAI_API_KEY: "test-key-0123456789", OPENAI_BASE_URL: model.baseUrl };

  const output = await sh(`rm .keep; exec </dev/null\n${tutorialScript()}`, project.path("../empty"), env);
  expect(output).toMatch(
    /1 passed[^]*Five words\.[^]*2 passed[^]*word-count is valid\.[^]*word-count +0\.1\.0 +project/,
  );
  expect(model.requests[1].body.input.at(-1)).toMatchObject({ output: "5" });

  // The published types are real ones: a tool's input follows from its schema.
  const plugin = project.path("../empty/word-count");
  await sh("sed -i s/text.match/text.toFixed/ index.ts", plugin);
  await expect(sh("npm run check", plugin)).rejects.toMatchObject({ stdout: expect.stringContaining("toFixed") });

  expect(await sh("tenon update --check")).toContain("tenon is up to date");
  await sh("npm pkg set version=9.9.9 && git commit -qam Release && git tag v9.9.9", clone);
  expect(await sh("tenon update --check")).toContain("tenon can go from");
  expect(await sh("tenon update --pin 9.9.9 && tenon --version && tenon update")).toMatch(
    /Updated.*\n9\.9\.9\n.*up to date/,
  );
});
