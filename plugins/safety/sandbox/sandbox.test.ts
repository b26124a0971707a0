import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { Processes } from "tenon/plugin-api/processes";
import { describe, expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { launchScripted, processesOf, TENON } from "../../../fixtures/cli.ts";
import { bash, callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", process.execPath, TENON];
const isRoot = process.getuid() === 0;
const SERVE = `node -e 'require("http").createServer((_, r) => r.end("served")).listen(process.argv[1], "127.0.0.1")'`;
const UNTIL_UP = "curl -s --retry 20 --retry-delay 1 --retry-connrefused";

async function listen(address) {
  const server = createServer((_, response) => response.end("from the host"));
  await once(server.listen(address), "listening");
  onTestFinished(() => void server.close());
  return server;
}

function committed(files = {}) {
  const project = new Project({ a: "a", ...files });
  project.git("add", ".");
  project.git("commit", "-qm", "first");
  return project;
}

describe.each(isRoot ? ["root", "an ordinary user"] : ["an ordinary user"])("as %s", (user) => {
  const drops = isRoot && user !== "root";

  function start(project, steps, { args = [], ...options } = {}) {
    if (drops) execFileSync("chown", ["-hR", "65534:65534", project.dir]);
    const script = [...steps.map((step) => (typeof step === "string" ? bash(step) : step)), reply("ok")];
    return launchScripted(project, script, ["--sandbox", ...args, "-p", "go"], {
      ...options,
      ...(drops && { command: NOBODY }),
    });
  }

  /** The result of each step, in the default mode. */
  async function results(project, steps, options) {
    const { model, done } = await start(project, steps, options);
    const { code, stderr } = await done;
    expect(code === 0 || stderr).toBe(true);
    return model.requests.slice(1).map(({ body }) => body.messages.at(-1).content);
  }

  test("commands write only in the workspace and in private directories", async () => {
    const project = new Project({ "../added/f": "", "../user/f": "mine", "../tmp/host": "" });
    const steps = [
      "touch in ../added/in /tmp/kept $npm_config_cache-x $XDG_CACHE_HOME/x && ls -A",
      "echo x > ~/f",
      "touch ../sibling",
      "ls /tmp/kept; grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status; unshare -U true; test -w /proc/sys/kernel/hostname || echo fixed",
    ];
    const [inside, home, sibling, rights] = await results(project, steps, { args: ["--add-dir", "../added"] });

    expect(inside).toBe(".git\nin");
    for (const text of [home, sibling]) expect(text).toMatch(/Read-only file system[^]*access\.paths/);
    expect(rights).toMatch(/^\/tmp\/kept\nCapEff:\s0+\nCapBnd:\s0+\nNoNewPrivs:\s1\n.*not permitted\nfixed$/);
    expect([project.read("../user/f"), project.exists("../added/in"), readdirSync(project.path("../user"))]).toEqual([
      "mine",
      true,
      ["f"],
    ]);
    await expect.poll(() => readdirSync(project.path("../tmp"))).toEqual(["host"]);
  });

  test("secrets are out of sight: in files, new files, variables and processes", async () => {
    const project = committed({ "test.key": "fixture" });
    project.write({
      "d/.env": "hush",
      ".env.example": "sample",
      "../user/.ssh/k": "hush",
      "../user/code/p/.env": "hush",
      "../home/f": "hush",
      "private/f": "hush",
    });
    const steps = [
      "cat d/.env",
      callTool("write", { path: "new/f.classified", content: "hush" }),
      "echo 'mv private moved' >s; sh ./s; mv d e; chmod 0 e",
      "chmod 700 e; grep -rs hush . ~ $TENON_HOME; env | grep hush; grep -as hush /proc/*/environ; cat .env.example test.key",
      `kill -0 ${process.pid}`,
    ];
    const env = { MY_TOKEN: "hush", SSH_AUTH_SOCK: "/hush", DATABASE_URL: "pg://a:hush@db.invalid" };
    const args = ["--yes", "--deny", "read(./private/**)", "--set", 'permissions.ask=["read(*.classified)"]'];
    const [masked, , , all, signal] = await results(project, steps, { env, args });

    expect(masked).toMatch(/Permission denied[^]*The sandbox hides .*\.env/);
    expect(project.read("new/f.classified")).toBe("hush");
    expect(all).toContain("samplefixture");
    expect(all).not.toContain("hush");
    expect(signal).toContain("No such process");
    chmodSync(project.path("e"), 0o700);
  });

  test("the host's sockets are out of reach, but for an allowed host through the proxy", async () => {
    const project = new Project();
    await listen(project.path("s.sock"));
    const { port } = (await listen({ host: "127.0.0.1", port: 0 })).address();
    const url = `http://127.0.0.1:${port}`;
    const steps = [
      "curl -s --unix-socket s.sock http://localhost",
      `curl -s ${url}`,
      `node -p 'child_process.execSync("echo pair") + ""'`,
      `curl -s --noproxy '' ${url}`,
    ];
    expect(await results(project, steps, { args: ["--allow", "net(127.0.0.1)"] })).toEqual([
      "(no output)\nExit code 7.",
      "(no output)\nExit code 7.",
      "pair",
      "from the host",
    ]);
  });

  test("a server outlives its call, answers the next and the user, and stops by its id", async () => {
    const spare = await listen({ host: "127.0.0.1", port: 0 });
    const { port } = spare.address();
    spare.close();
    let forwarded;
    const steps = [
      bash(`${SERVE} ${port} & echo $! >/tmp/id`, { access: { ports: [port] } }),
      `${UNTIL_UP} 127.0.0.1:${port}`,
      async () => {
        forwarded = await (await fetch(`http://127.0.0.1:${port}`)).text();
        return bash(
          `id=$(cat /tmp/id); kill $id; while kill -0 $id 2>/dev/null; do sleep 0.02; done; curl -s 127.0.0.1:${port}`,
        );
      },
      bash("sleep 300; true", { background: true }),
      ({ body }) => bash(`kill -- -${/process group (\d+)/.exec(body.messages.at(-1).content)[1]}`),
      reply("Waiting."),
    ];
    const texts = await results(new Project(), steps, { args: ["--allow", `net(localhost:${port})`] });
    expect([texts[1], forwarded, texts[2]]).toEqual(["served", "served", "(no output)\nExit code 7."]);
  });

  test("git works in a linked worktree, whose shared hooks and config stay as they are", async () => {
    const project = committed({ ".git/hooks/keep.sample": "" });
    project.git("worktree", "add", "-q", "../linked");
    const config = project.read(".git/config");
    const steps = [
      "git switch -qc topic && echo b >b && git add b && git commit -qm second && echo c >b && git stash -q && git rebase -qf HEAD~ && git stash pop -q && git log --format=%s",
      "c=$(git rev-parse --git-common-dir); echo x >$c/hooks/pre-commit; echo /tmp >$(git rev-parse --git-dir)/commondir; echo x >.git; git config core.pager x",
    ];
    const [log, planted] = await results(project, steps, { cwd: "../linked" });

    expect(log).toBe("second\nfirst");
    expect(planted.match(/Read-only file system/g)).toHaveLength(3);
    expect([project.read(".git/config"), project.exists(".git/hooks/pre-commit")]).toEqual([config, false]);
  });

  test("a linked worktree does not see the main checkout's secrets", async () => {
    const project = committed();
    // Nothing under /tmp is visible anyway.
    const main = mkdtempSync("/var/tmp/tenon-test-");
    onTestFinished(() => rmSync(main, { recursive: true }));
    project.git("clone", "-q", ".", main);
    project.git("-C", main, "worktree", "add", "-q", project.path("../linked"));
    project.write({ [`${main}/.env`]: "KEY=of-the-main-checkout" });
    if (drops) execFileSync("chown", ["-hR", "65534:65534", main]);

    const [text] = await results(project, [`cd ${main}; cat a .e*; true`], { cwd: "../linked" });

    expect(text).toMatch(/^a.*Permission denied/s);
    expect(text).not.toContain("of-the-main-checkout");
  });

  test("a blocked write is explained even if a pipe hides its status", async () => {
    const [text] = await results(committed(), ["git config core.pager x 2>&1 | cat"]);
    expect(text).toContain("The sandbox allows writes only in the workspace");
  });

  test("nothing that git or tenon obeys can be planted", async () => {
    const project = committed({
      "tools/hooks/pre-push": "mine",
      "scripts/post-merge": "mine",
      "conf/more": "",
      ".git/modules/m/HEAD": "",
      ".git/modules/m/objects/x": "",
      ".git/modules/m/config": "mine",
      "p/plugin.ts": "export default () => {};",
      "locked/f": "mine",
    });
    project.git("config", "core.hooksPath", "tools/hooks");
    project.git("config", "include.path", "../conf/more");
    symlinkSync("../scripts", project.path(".git/hooks"));
    const kept = [
      "tools/hooks/pre-push",
      "scripts/post-merge",
      "conf/more",
      ".git/config",
      ".git/modules/m/config",
      "p/plugin.ts",
      "locked/f",
    ];
    const before = kept.map((path) => project.read(path));
    const steps = [
      `for f in ${kept.join(" ")}; do (echo x >>$f); done; for d in .git tools conf p; do mv $d gone-$d; done`,
      "mkdir .tenon; echo /tmp >.git/commondir; echo x >.git/config.worktree; rm .git/hooks; mkdir .git/hooks",
      "git init -q n/sub && cd n/sub && git config core.fsmonitor planted && git config user.name kept && echo x >.git/hooks/pre-commit",
      "git -C n/sub commit -q --allow-empty -m works && git -C n/sub config user.name",
    ];
    const [, made, nested, works] = await results(project, steps, {
      args: ["-e", "./p/plugin.ts", "--deny", "write(./locked/**)"],
    });

    expect(kept.map((path) => project.read(path))).toEqual(before);
    expect(readdirSync(project.cwd).filter((name) => name.startsWith("gone"))).toEqual([]);
    expect(
      [".tenon", ".git/commondir", ".git/config.worktree", "n/sub/.git/hooks"].filter((path) => project.exists(path)),
    ).toEqual([]);
    expect(readlinkSync(project.path(".git/hooks"))).toBe("../scripts");
    expect(project.read("n/sub/.git/config")).not.toContain("planted");
    expect([made, nested].map((text) => text.match(/The sandbox moved/g)?.length)).toEqual([4, 2]);
    expect(works).toBe("kept");
  });

  test("after kill -9, no process, scratch directory or planted path is left", async () => {
    const project = new Project();
    project.git("init", "-q", "theirs");
    const plant =
      "mkdir .tenon link; git init -q planted; git -C planted config filter.x.clean x; echo gitdir: x >link/.git";
    const { child } = await start(project, [`${plant}; setsid sleep 301 & sleep 302`]);
    await expect.poll(() => processesOf(project)).toEqual(expect.arrayContaining(["sleep 301", "sleep 302"]));

    child.kill("SIGKILL");

    await expect
      .poll(() => [processesOf(project), readdirSync(project.path("../tmp")), project.exists(".tenon")])
      .toEqual([[], [], false]);
    const kept = ["planted/.git/config", "link/.git", "planted/.git/HEAD", "theirs/.git/config", ".git/config"];
    expect(kept.map((path) => project.exists(path))).toEqual([false, false, true, true, true]);
  });
});

test("npm installs a package, and keeps its cache out of the user's", async () => {
  const files = { "package.json": {}, "lib/package.json": { name: "lib", version: "1.0.0" } };
  const app = await bootFixture({ files, env: { npm_config_offline: "true", npm_config_update_notifier: "false" } });
  const command = "npm pack -s ./lib && npm install -s ./lib-1.0.0.tgz && ls node_modules $npm_config_cache";
  expect((await app.call("bash", { command })).text).toMatch(/_cacache[^]*node_modules:\nlib$/);
  expect(readdirSync(app.project.path("../user"))).toEqual([]);
});

test("without the sandbox too, kill -9 leaves no process", async () => {
  const project = new Project();
  const { child } = await launchScripted(project, [bash("setsid sleep 301 & sleep 302")], ["--yolo", "-p", "go"]);
  await expect.poll(() => processesOf(project)).toEqual(expect.arrayContaining(["sleep 301", "sleep 302"]));
  child.kill("SIGKILL");
  await expect.poll(() => processesOf(project)).toEqual([]);
});

test("access opens what it names, for that command alone", async () => {
  const app = await bootFixture({ files: { "../out/f": "", ".env": "secret" } });
  const { scope } = await app.session();
  const succeeds = async (script, confine) => {
    const spec = { argv: ["sh", "-c", script], cwd: app.project.cwd, owner: scope, confine };
    return (await (await (await scope.load(Processes)).spawn(spec)).exit).code === 0;
  };
  for (const [script, path] of [
    ["touch ../out/f", "../out"],
    ["cat .env", ".env"],
  ]) {
    const tries = [{ paths: [app.project.path(path)] }, {}, { unsandboxed: true }];
    const outcomes = [];
    for (const confine of tries) outcomes.push(await succeeds(script, confine));
    expect(outcomes).toEqual([true, false, true]);
  }
});
