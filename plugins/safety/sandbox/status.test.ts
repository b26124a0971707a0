import { chmodSync } from "node:fs";
import { Plugins } from "tenon/plugin-api";
import { Sandbox } from "tenon/plugin-api/sandbox";
import { Workspace } from "tenon/plugin-api/workspace";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { runScripted, TENON } from "../../../fixtures/cli.ts";
import { bash, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { remedyFor } from "./bubblewrap.ts";
import { openSeatbelt, seatbeltArguments } from "./seatbelt.ts";

async function statusOf(project, options = {}) {
  const scope = (await bootFixture({ project, ...options })).scope.child();
  scope.provide(Workspace, { cwd: project.cwd, root: project.cwd, roots: [project.cwd] });
  return (await scope.load(Sandbox)).status(scope);
}

test("it is active on a scope that has only a workspace", async () => {
  expect(await statusOf(new Project())).toEqual({ active: true });
});

test("a bwrap in the workspace is not used", async () => {
  const project = new Project({ "bin/bwrap": "#!/bin/sh\n" });
  chmodSync(project.path("bin/bwrap"), 0o755);
  expect(await statusOf(project, { env: { PATH: project.path("bin") } })).toMatchObject({
    active: false,
    reason: "bubblewrap is not installed.",
  });
});

test("a workspace that holds the home directory has no sandbox", async () => {
  const project = new Project();
  expect((await statusOf(project, { env: { HOME: project.cwd } })).reason).toContain("home directory");
});

test.each([
  [[], 1],
  [["--yes", "--sandbox"], 2],
])("with user namespaces blocked and %j, it says so and runs nothing", async (args, times) => {
  const project = new Project();
  const command = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", process.execPath, TENON];
  const { stderr } = await runScripted(project, [bash("touch ran"), reply("ok")], [...args, "-p", "go"], { command });
  // One warning and, under --sandbox, the error of the command.
  expect(stderr.match(/bubblewrap cannot make a sandbox here/g)).toHaveLength(times);
  expect(project.exists("ran")).toBe(false);
});

test("--yolo leaves the plugin unloaded, and with --sandbox runs no command", async () => {
  const app = await bootFixture({ args: ["--yolo"] });
  expect((await app.call("bash", { command: "touch ../outside" })).isError).toBe(false);
  expect(
    app.scope
      .use(Plugins)
      .all()
      .find(({ name }) => name === "builtin:sandbox").state,
  ).toBe("ready");
  const both = await bootFixture({ args: ["--yolo", "--sandbox"] });
  expect((await both.call("bash", { command: "true" })).text).toContain("--sandbox is set");
});

test("the AppArmor remedy holds a profile for the bwrap that was found", () => {
  expect(remedyFor("/usr/bin/bwrap", true)).toMatch(
    /profile bwrap "\/usr\/bin\/bwrap" flags=\(unconfined\) \{\s+userns,/,
  );
});

test.each([
  ["confines nothing", 'while [ "$1" != /bin/sh ]; do shift; done; exec "$@"'],
  ["runs nothing", "exit 65"],
])("a sandbox-exec that %s fails the self-test", async (_, script) => {
  const project = new Project({ fake: `#!/bin/sh\n${script}` });
  chmodSync(project.path("fake"), 0o755);
  await expect(openSeatbelt({ scratch: project.path("../tmp") }, project.path("fake"))).rejects.toThrow("self-test");
});

test("a Seatbelt profile holds no path, and the deeper rule comes last", () => {
  const [, profile, ...rest] = seatbeltArguments(
    { writable: ['/w")'], readOnly: [], hidden: ['/w")/.env'], pinned: [], absent: [] },
    [],
  );
  expect(profile).toMatch(/allow file-read\* file-write\* \(subpath \(param "P0"\)\)\)\n\(deny .*"P1"\)\)\)$/);
  expect(rest).toEqual(["-D", 'P0=/w")', "-D", 'P1=/w")/.env']);
});
