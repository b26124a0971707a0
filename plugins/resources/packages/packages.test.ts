import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { ModuleLoaders, Plugins } from "tenon/plugin-api";
import { ResourceSources } from "tenon/plugin-api/resources";
import { expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted, tenon } from "../../../fixtures/cli.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { bootWith } from "../../../fixtures/plugin-files.ts";
import { Project } from "../../../fixtures/project.ts";
import { openTerminal } from "../../../fixtures/terminal.ts";

/** A package whose plugin has the command `hello`. */
const greeter = (directory, version, json = {}, imports = "") => ({
  [`${directory}/package.json`]: { name: "greeter", version, ...json },
  [`${directory}/plugin.json`]: {
    id: "greeter",
    apiVersion: 1,
    main: "index.ts",
    contributes: { commands: { hello: { description: "Greets" } } },
  },
  [`${directory}/index.ts`]: `${imports}
import { Commands, Terminal } from "tenon/plugin-api/cli";
const text = "hello ${version}" + (typeof word === "string" ? " " + word : "");
export default (ctx) => void ctx.contribute(Commands, "hello", { run: (scope) => void scope.use(Terminal).stdout.write(text) });`,
});

/** A project whose npm talks only to a registry of the test's own. */
async function setUp(files = {}) {
  const project = new Project(files);
  const [packages, tarballs, requests] = [{}, {}, []];
  const server = createServer(({ url }, response) => {
    requests.push(url);
    const body = tarballs[url] ?? JSON.stringify(packages[url.slice(1)]);
    response.writeHead(body ? 200 : 404).end(body ?? "{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  Object.assign(project.env, { npm_config_registry: origin, npm_config_update_notifier: "false" });

  function publish(directory, contents) {
    project.write(contents);
    const json = JSON.parse(project.read(`${directory}/package.json`));
    const bytes = execFileSync("tar", ["-cz", "--transform=s,^\\.,package,", "."], { cwd: project.path(directory) });
    const path = `/${json.name}/-/${json.name}-${json.version}.tgz`;
    const dist = { tarball: origin + path, integrity: `sha512-${createHash("sha512").update(bytes).digest("base64")}` };
    tarballs[path] = bytes;
    const versions = { ...packages[json.name]?.versions, [json.version]: { ...json, dist } };
    packages[json.name] = { name: json.name, "dist-tags": { latest: json.version }, versions };
  }
  function commit(contents) {
    project.write(contents);
    for (const args of [
      ["init", "-q"],
      ["add", "-A"],
      ["commit", "-qm", "Change"],
    ])
      project.git("-C", "../repo", ...args);
    return project.git("-C", "../repo", "rev-parse", "HEAD").trim();
  }
  const run = (...args) => tenon(project, args);
  const ok = async (...args) => {
    const result = await run(...args);
    if (result.code !== 0) throw new Error(result.stderr);
    return result.stdout;
  };
  const json = (path) => JSON.parse(project.read(path));
  const stored = () => readdirSync(project.path("../home/packages")).filter((name) => name !== ".users");
  return { project, requests, publish, commit, run, ok, json, stored, repo: `file://${project.path("../repo")}` };
}

const word = (version) => ({
  "../word/package.json": { name: "word", version, main: "index.js", scripts: { postinstall: "touch $HOME/ran" } },
  "../word/index.js": `module.exports = "w${version}";`,
});

test("a tarball made by npm pack installs without its scripts, and its data outlasts it", async () => {
  const scripts = { postinstall: "touch $HOME/ran" };
  const { project, ok, run, json, stored } = await setUp(greeter("../src", "1.0.0", { scripts }));
  execFileSync("npm", ["pack", "--silent", "../src"], { cwd: project.cwd, env: project.env });
  await ok("install", "./greeter-1.0.0.tgz");
  expect([await ok("hello"), project.exists("../user/ran")]).toEqual(["hello 1.0.0", false]);
  expect(Object.values(json("../home/packages-lock.json").packages)).toMatchObject([
    { name: "greeter", version: "1.0.0", hash: expect.stringMatching(/^sha256:\w{64}$/) },
  ]);
  expect(await ok("list")).toMatch(/greeter +1\.0\.0 +user/);

  project.write({ "../home/data/greeter/notes": "mine" });
  expect(await ok("remove", "greeter")).toContain("Its data stays");
  expect([stored(), json("../home/settings.json"), project.read("../home/data/greeter/notes")]).toEqual([
    [],
    { packages: [] },
    "mine",
  ]);
  await ok("install", "./greeter-1.0.0.tgz", "--allow-scripts");
  expect(project.exists("../user/ran")).toBe(true);
  await ok("uninstall", "greeter", "--purge");
  expect([project.exists("../home/data/greeter"), (await run("remove", "greeter")).code]).toEqual([false, 2]);
});

test("a teammate gets the locked versions from npm, and only after trust", async () => {
  const { project, publish, ok, run, requests } = await setUp();
  const release = (version) => {
    publish("../word", word(version));
    const dependencies = { word: "^1.0.0", tenon: "*" };
    publish("../src", greeter("../src", version, { dependencies }, `import word from "word";`));
  };
  release("1.0.0");
  await ok("install", "npm:greeter", "--local");
  release("1.1.0");
  rmSync(project.home, { recursive: true });
  requests.length = 0;
  await ok("plugin", "list");
  await ok("trust");
  expect((await run("plugin", "list", "--offline")).stderr).toContain("cannot be fetched offline");
  expect(requests).toEqual([]);
  expect(await ok("hello")).toBe("hello 1.0.0 w1.0.0");
  expect([requests.includes("/tenon"), project.exists("../user/ran")]).toEqual([false, false]);

  requests.length = 0;
  expect([await run("hello"), requests]).toMatchObject([{ stderr: "" }, []]);
  expect(await ok("update", "--extensions", "--check")).toBe("greeter can go from 1.0.0 to 1.1.0.\n");
  expect(await ok("update", "npm:greeter")).toBe("Updated greeter from 1.0.0 to 1.1.0.\n");
  expect(await run("hello")).toMatchObject({ stdout: "hello 1.1.0 w1.1.0", stderr: "" });
  expect(await ok("--pack", "greeter@1.0.0", "hello")).toBe("hello 1.0.0 w1.0.0");
});

test("a git package is locked to its commit, a ref stays put, and changed bytes are refused", async () => {
  const { project, commit, ok, run, json, stored, repo } = await setUp();
  const first = commit(greeter("../repo", "1.0.0"));
  project.git("-C", "../repo", "tag", "v1");
  commit(greeter("../repo", "2.0.0"));
  expect(await ok("-e", `git:${repo}@${first.slice(0, 8)}`, "hello")).toBe("hello 1.0.0");
  await ok("install", `git:${repo}@v1`);
  expect(await ok("update", "greeter")).toContain("is up to date");
  expect(json("../home/packages-lock.json").packages[`git:${repo}@v1`].commit).toBe(first);

  project.write({ [`../home/packages/${stored()[0]}/package/index.ts`]: "export default () => {};" });
  expect(await run("hello")).toMatchObject({ code: 1, stderr: expect.stringMatching(/has changed[^]*tenon install/) });
  await ok("install");
  expect(await ok("hello")).toBe("hello 1.0.0");
  await ok("install", repo);
  expect([await ok("hello"), json("../home/settings.json").packages]).toEqual(["hello 2.0.0", [repo]]);
});

test("a source whose bytes differ from the lock is skipped, and is not tried at every start", async () => {
  const { project, publish, ok, run, requests } = await setUp();
  publish("../src", greeter("../src", "1.0.0"));
  await ok("install", "-l", "npm:greeter@1.0.0");
  publish("../src", { "../src/more.txt": "more" });
  rmSync(project.path("../home/packages"), { recursive: true });
  expect(await run("plugin", "list")).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/Skipping.*has changed/),
  });
  requests.length = 0;
  expect([(await run("plugin", "list")).stderr, requests]).toEqual([expect.stringContaining("tenon install"), []]);
});

test("a package that cannot work fails at install and leaves all as it was", async () => {
  const { project, commit, ok, run, stored, repo } = await setUp();
  commit(greeter("../repo", "1.0.0"));
  await ok("install", repo);
  const state = () => [stored(), project.read("../home/settings.json"), project.read("../home/packages-lock.json")];
  const before = state();
  const manifest = (more) => ({ "../repo/plugin.json": { id: "greeter", apiVersion: 1, main: "index.ts", ...more } });
  for (const [files, reason] of [
    [greeter("../repo", "2.0.0", { dependencies: { absent: "1" } }), /404/],
    [greeter("../repo", "2.0.0", {}, `import word from "word";`), /imports word/],
    [greeter("../repo", "2.0.0", { engines: { tenon: ">=99" } }), /needs tenon >=99/],
    [{ ...greeter("../repo", "2.0.0"), ...manifest({ apiVersion: 2 }) }, /plugin API 2/],
    [manifest({ provides: ["files"] }), /builtin:files already provides/],
    [manifest({ needs: ["absent"] }), /"absent" service/],
  ]) {
    commit(files);
    expect(await run("update", "greeter")).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
    expect(state()).toEqual(before);
  }
  symlinkSync("../outside", project.path("../repo/link"));
  commit(manifest({}));
  expect((await run("install", repo)).stderr).toContain("leads out of the package");
  expect([state(), await ok("hello")]).toEqual([before, "hello 1.0.0"]);
});

test("a user's missing package is a warning and no download, and tenon never comes from npm", async () => {
  const { run, requests } = await setUp({ "../home/settings.json": { packages: ["npm:absent"] } });
  expect(await run("plugin", "list")).toMatchObject({ code: 0, stderr: expect.stringContaining("tenon install") });
  expect((await run("install", "npm:tenon")).stderr).toContain("not this program");
  expect((await run("update")).stderr).toContain("git pull");
  expect(requests).toEqual([]);
});

test("a pack is pinned, and refused once a byte changes", async () => {
  const directory = "../home/packs/greeter/1.0.0";
  const { project, ok, run } = await setUp(greeter(directory, "1.0.0"));
  const hash = (await ok("plugin", "pin", directory)).trim();
  expect(await ok("--pack", "greeter@1.0.0", "--pack-hash", hash, "hello")).toBe("hello 1.0.0");
  expect((await run("--pack", "greeter@1.0.0", "--pack-hash", "0".repeat(64), "hello")).stderr).toContain(
    "has changed",
  );
  expect((await run("--pack-hash", hash, "hello")).code).toBe(2);
  project.write({ [`${directory}/more.txt`]: "x" });
  expect((await run("--pack", "greeter@1.0.0", "hello")).stderr).toContain("has changed");
  expect((await run("plugin", "pin", directory)).code).toBe(1);
  expect(await ok("plugin", "pin", "--force", directory)).not.toContain(hash);
});

test("a marketplace in git offers the packages in its directories", async () => {
  const { commit, ok, run, repo } = await setUp();
  const list = (packages) => ({ "../repo/marketplace.json": { name: "team", packages } });
  commit({ ...list([]), ...greeter("../repo/all/greeter", "1.0.0") });
  await ok("plugin", "marketplace", "add", repo);
  commit(list([{ name: "greeter", source: "./all/greeter", description: "Greets" }]));
  expect((await run("install", "greeter@team")).code).toBe(2);
  expect(await ok("plugin", "marketplace", "upgrade")).toContain("greeter@team  Greets");
  await ok("install", "greeter@team");
  await ok("plugin", "marketplace", "remove", "team");
  expect([await ok("plugin", "marketplace", "list"), await ok("hello")]).toEqual(["No marketplaces.\n", "hello 1.0.0"]);
});

const KIT = {
  "../kit/skills/deep/a/SKILL.md": "a",
  "../kit/skills/b/SKILL.md": "b",
  "../kit/prompts/p.md": "p",
  "../kit/plugins/one.ts": "export default () => {};",
  "../kit/plugins/guard/plugin.json": { id: "guard", apiVersion: 1, safety: true },
};

async function loaded(app) {
  const sources = await Promise.all([...app.scope.list(ResourceSources).values()].map((entry) => entry.load()));
  const found = await Promise.all(
    sources.flatMap((source) => ["skills", "prompts"].map((kind) => source(kind, app.scope))),
  );
  const plugins = app.scope
    .use(Plugins)
    .all()
    .filter(({ name, state }) => state !== "off" && !/^builtin:|resources$/.test(name));
  const paths = found
    .flat()
    .filter(({ source }) => source === "kit")
    .map(({ path }) => path.split("/").at(-1));
  return [...plugins.map(({ name }) => name), ...paths].join(" ");
}

test.each([
  [["../kit"], [], "guard kit/one b a p.md"],
  [["../kit", "../kit/"], [], "guard kit/one b a p.md"],
  [[{ source: "../kit", plugins: [], skills: ["!deep/**"] }], [], "b p.md"],
  [[{ source: "../kit", skills: ["!**", "+skills/deep/a"], prompts: ["-prompts/p.md"] }], [], "guard kit/one a"],
  [[{ source: "../kit", prompts: [] }], [{ source: "../../kit", plugins: [], skills: ["b"] }], "guard b p.md"],
  [
    [{ source: "../kit", prompts: [] }],
    [{ source: "../../kit", autoload: false, plugins: [], skills: ["b"] }],
    "guard b",
  ],
])("the user's %j and the project's %j load %s", async (user, project, expected) => {
  const settings = { "../home/settings.json": { packages: user }, ".tenon/settings.json": { packages: project } };
  const app = await bootWith({ ...KIT, ...settings }, ["-a"]);
  expect([await loaded(app), app.warnings]).toEqual([expected, []]);
});

test("package.json chooses the contents, and -e loads them for one run", async () => {
  const json = { name: "kit", tenon: { plugins: ["plugins/*.ts"], skills: ["./skills", "!b"] } };
  expect(await loaded(await bootWith({ ...KIT, "../kit/package.json": json }, ["-e", "../kit"]))).toBe("kit/one a");
});

test("the model cannot add a plugin to a local package", async () => {
  const files = { "kit/prompts/p.md": "p", "../home/settings.json": { packages: ["../project/kit"] } };
  const { call, project } = await bootFixture({ files });
  const result = await call("write", { path: "kit/plugins/new.ts", content: "" });
  expect([result.isError, project.exists("kit/plugins/new.ts")]).toEqual([true, false]);
});

test("config switches parts, and a project's local package is covered by trust", async () => {
  const { project, ok, run, json } = await setUp(KIT);
  await ok("install", "--local", "../kit");
  expect(await ok("config", "-l", "--off", "kit:skills/b")).toMatch(/\[ \] +skills +kit:skills\/b/);
  expect(json(".tenon/settings.json").packages).toEqual([{ source: "../../kit", skills: ["-skills/b"] }]);
  await ok("config", "-l", "--on", "kit:skills/b");
  expect(json(".tenon/settings.json").packages).toEqual(["../../kit"]);
  project.write({ "../kit/plugins/one.ts": "export default () => 1;" });
  expect((await run("list")).stderr).toContain("has changed since you trusted it");
});

test("a module loader claims its folders and its key in package.json", async () => {
  const claims = { other: { folder: "addons", packageKey: "other" } };
  const seen = [];
  const loader = {
    manifest: { id: "other", apiVersion: 1, main: "index.ts", contributes: { moduleLoaders: claims } },
    load: async () => (ctx) =>
      ctx.contribute(ModuleLoaders, "other", async (path) => () => void seen.push(readFileSync(path, "utf8"))),
  };
  const files = {
    "../home/settings.json": { packages: ["../keyed", "../plain"] },
    "../keyed/package.json": { other: { addons: ["./src/x.ts"] } },
    "../keyed/src/x.ts": "keyed",
    "../plain/addons/x.ts": "plain",
    "../home/addons/x.ts": "user",
    ".tenon/addons/y.ts": "project",
  };
  await bootWith(files, ["-a"], { builtins: [loader] });
  expect(seen).toEqual(["keyed", "plain", "user", "project"]);
});

test("on a terminal, config asks which parts to switch", async () => {
  const project = new Project({ ...KIT, "../home/settings.json": { packages: ["../kit"] } });
  const terminal = openTerminal(project, ["config"]);
  await terminal.shows(/5 +\[x\] +prompts +kit:prompts\/p\.md\nNumbers/);
  terminal.submit("5");
  await terminal.shows(/5 +\[ \] +prompts/);
  terminal.submit("");
  expect((await terminal.done).code).toBe(0);
  expect(project.read("../home/settings.json")).toContain("-prompts/p.md");
});

test("a teammate's clone gets every kind of part from one package, once it is trusted", async () => {
  const saying = (word) =>
    `export default (pi) => pi.on("input", ({ text }) => ({ action: "transform", text: text + " ${word}" }));`;
  const project = new Project({
    "../kit/plugins/both.ts": `import { PromptSections } from "tenon/plugin-api/prompt";
      export default (ctx) => void ctx.contribute(PromptSections, "kit", { text: () => "From the plugin." });`,
    "../kit/extensions/both.ts": saying("twice"),
    "../kit/extensions/other.ts": saying("please"),
    "../kit/skills/ship/SKILL.md": "---\ndescription: From the skill.\n---\nShip.",
    "../kit/prompts/git/sync.md": "Sync $1",
    "../kit/roles/data/dba.md": "From the role.",
  });
  for (const command of ["init -q", "add .", "commit -qm Kit"]) project.git("-C", "../kit", ...command.split(" "));
  expect((await tenon(project, ["install", "--local", "git:../kit"])).code).toBe(0);
  for (const command of ["add .", "commit -qm Pin", "clone -q . ../clone"]) project.git(...command.split(" "));
  const teammate = { cwd: "../clone", env: { TENON_HOME: project.path("../other-home") } };
  await tenon(project, ["trust"], teammate);
  const { requests } = await runScripted(project, [reply("Ok.")], ["--role", "dba", "-p", "/git:sync main"], teammate);
  const [system, user] = requests[0].messages;
  expect(user.content).toBe("Sync main please");
  for (const part of ["plugin", "skill", "role"]) expect(system.content).toContain(`From the ${part}.`);
});
