import { expect, test } from "vitest";
import { jsonLines, runScripted } from "../fixtures/cli.ts";
import { bash, callTool, reply } from "../fixtures/model/script.ts";
import { Project } from "../fixtures/project.ts";

const FILES = {
  "package.json": { type: "module", scripts: { build: "mkdir -p dist && cp src/*.js dist/", test: "node --test" } },
  ".gitignore": "dist\n.env\n",
  ".env": "KEY=private",
  "README.md": "# sums\n",
  "src/add.js": "export const add = (a, b) => a - b;\n",
};

const testOf = (name, expected) =>
  `import assert from "node:assert";\nimport { ${name} } from "../dist/${name}.js";\nassert.equal(${name}(2, 3), ${expected});\n`;
const read = (path) => callTool("read", { path });
const write = (path, content) => callTool("write", { path, content });
const edit = (path, oldText, newText) => callTool("edit", { path, oldText, newText });

const STEPS = [
  bash("ls -la"),
  bash("git status --short && git log --oneline"),
  read("package.json"),
  read("README.md"),
  bash("grep -rn add src | head"),
  read("src/add.js"),
  write("test/add.test.js", testOf("add", 5)),
  bash("npm run build"),
  bash("! npm test"),
  edit("src/add.js", "a - b", "a + b"),
  bash("npm run build && npm test 2>&1 | tail -8"),
  bash("git diff"),
  bash("git add -A"),
  bash(`git commit -m "$(cat <<'END'\nFix add\nEND\n)"`),
  bash("git switch -c times"),
  write("src/times.js", "export const times = (a, b) => a * b;\n"),
  write("test/times.test.js", testOf("times", 6)),
  bash("rm -rf dist"),
  bash('for file in src/*.js; do node --check "$file"; done'),
  bash("CI=1 npm run build"),
  bash('log=$(mktemp) && npm test >"$log" && tail -3 "$log"'),
  edit("README.md", "# sums", "# sums\n\nAdds and multiplies."),
  bash("sed -i 's/multiplies/multiplies numbers/' README.md"),
  read("README.md"),
  bash("find src -name '*.js' | xargs wc -l"),
  bash("git stash -u && git stash pop"),
  bash("git add -A && git commit -m 'Add times'"),
  bash("git switch - && git merge times"),
  bash("npm test"),
  bash("git status --short"),
];

test("a task of 30 steps runs in the default mode without a question", async () => {
  const project = new Project(FILES);
  project.git("add", "-A");
  project.git("commit", "-m", "Start");

  // Nobody can be asked here, so any question would be a refusal.
  const env = { npm_config_update_notifier: "false" };
  const run = await runScripted(project, [...STEPS, reply("Done.")], ["--mode", "json", "go"], { env });

  const ends = jsonLines(run.stdout).filter(({ type }) => type === "tool_execution_end");
  expect(ends.filter(({ isError }) => isError)).toEqual([]);
  expect([ends.length, run.code, run.stderr]).toEqual([30, 0, ""]);
  expect(project.git("log", "--format=%s")).toBe("Add times\nFix add\nStart\n");
  expect(project.git("status", "--short")).toBe("");
}, 60_000);
