import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import fc from "fast-check";
import { Checkpoints } from "tenon/plugin-api/checkpoints";
import { Ui } from "tenon/plugin-api/ui";
import { describe, expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { launchScripted, runScripted, tenon } from "../../../fixtures/cli.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

const bash = (command) => callTool("bash", { command });
const write = (path, content) => callTool("write", { path, content });
const undo = (project, ...args) => tenon(project, ["sessions", "undo", ...args]);
const sh = (project, command) =>
  execFileSync("sh", ["-ec", command], { cwd: project.cwd, env: project.env, stdio: "pipe" });

async function run(project, calls, args = [], options = {}) {
  const result = await runScripted(
    project,
    [...calls, reply("Done.")],
    ["--yolo", ...args, "-p", "Change it."],
    options,
  );
  expect(result.code).toBe(0);
  return result;
}

async function boot(files = {}, args = []) {
  const app = await bootFixture({ files, args: ["--yolo", ...args] });
  const [session, checkpoints] = [await app.session(), await app.scope.load(Checkpoints)];
  const play = async (...calls) => {
    app.model.steps.push(...calls, reply("Done."));
    await app.prompt();
    return checkpoints.list(session);
  };
  return { ...app, session, checkpoints, play };
}

/** Every name, kind, mode and byte under a directory. */
function tree(directory) {
  const names = readdirSync(directory).filter((name) => name !== ".git");
  return Object.fromEntries(
    names.map((name) => {
      const path = join(directory, name);
      const stats = lstatSync(path);
      if (stats.isSymbolicLink()) return [name, `-> ${readlinkSync(path)}`];
      return [name, [stats.mode, stats.isDirectory() ? tree(path) : readFileSync(path, "latin1")]];
    }),
  );
}

describe("sessions undo", () => {
  test("a few changes in a large tree are stored as such, also in a store of the first format", async () => {
    const project = new Project(Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`d${n % 50}/${n}`, `${n}`])));
    // Files that have just changed are always recorded again.
    const madeAt = Date.now();
    await expect.poll(() => Date.now() - madeAt).toBeGreaterThan(2000);
    const open = () => {
      const store = readdirSync(join(project.home, "checkpoints")).find((name) => !name.includes("."));
      return new Sqlite(join(project.home, "checkpoints", store, "store.db"));
    };
    await run(project, [bash("true")]);
    open().exec("DROP TABLE bases; PRAGMA user_version = 1").close();

    const trees = [];
    for (const command of ["rm -r d1; echo x >d2/2", "mkdir -p d1/new; echo y >d1/new/1", "rm -r d1 d3; echo z >d3"]) {
      trees.push(tree(project.cwd));
      await run(project, [bash(command)], ["-c"]);
    }
    const db = open();
    const [whole, ...rest] = db.prepare("SELECT json_array_length(entries) FROM snapshots").pluck().all();
    db.close();
    expect([whole, rest.length, rest[0] < 25]).toEqual([250, 1, true]);
    for (const before of trees.toReversed()) {
      expect(await undo(project)).toMatchObject({ code: 0 });
      expect(tree(project.cwd)).toEqual(before);
    }
  });

  test("after shell-made changes and user edits: previews, asks, can be reversed, and leaves git alone", async () => {
    const project = new Project({ "a.txt": "a\n", "b.txt": "b\n", "mine.txt": "mine\n", ".gitignore": "*.log\n" });
    sh(
      project,
      "git add . && git commit -qm one && echo s >> b.txt && git stash -q && echo staged >> b.txt && git add b.txt",
    );
    const gitBefore = tree(project.path(".git"));
    await run(project, [bash("echo agent >> a.txt; rm b.txt; mkdir new; echo c > new/c.txt")]);
    project.write({ "a.txt": "user\n", "mine.txt": "still mine\n" });
    const edited = tree(project.cwd);

    const preview = await undo(project, "--preview");
    expect(preview.stdout).toMatch(/change +a\.txt +edited since/);
    expect(preview.stdout).toContain("-user\n+a\n");
    expect(await undo(project)).toMatchObject({ code: 1, stderr: expect.stringContaining("a.txt") });
    expect(tree(project.cwd)).toEqual(edited);

    expect(JSON.parse((await undo(project, "--force", "--json")).stdout).files).toHaveLength(4);
    expect(["a.txt", "b.txt", "mine.txt"].map((name) => project.read(name))).toEqual([
      "a\n",
      "b\nstaged\n",
      "still mine\n",
    ]);
    expect(project.exists("new")).toBe(false);
    expect((await undo(project, "--redo")).code).toBe(0);
    expect(tree(project.cwd)).toEqual(edited);
    expect((await undo(project)).code).toBe(1);
    expect(tree(project.path(".git"))).toEqual(gitBefore);
  });

  test("steps further back, outside git and in added directories, and the model is told once", async () => {
    const project = new Project({ "a.txt": "0", "../extra/b.txt": "0" });
    rmSync(project.path(".git"), { recursive: true });
    await run(project, [write("a.txt", "1")]);
    await run(project, [bash("echo 2 > a.txt; rm ../extra/b.txt")], ["-c", "--add-dir", "../extra"]);
    await run(project, [bash("true")], ["-c"]);
    await undo(project);
    expect([project.read("a.txt"), project.read("../extra/b.txt")]).toEqual(["1", "0"]);
    await undo(project);
    expect(project.read("a.txt")).toBe("0");
    expect((await undo(project)).stderr).toContain("nothing to undo");
    await run(project, [], ["-c"]);
    const { requests } = await run(project, [], ["-c"]);
    expect(JSON.stringify(requests[0]).match(/The user undid[^"]*changed a.txt/g)).toHaveLength(2);
  });

  test("after a crash, says that it cannot tell whose the changes are", async () => {
    const project = new Project({ "a.txt": "a" });
    const kill = () => void running.child.kill("SIGKILL");
    const running = await launchScripted(project, [bash("echo b > a.txt"), kill], ["--yolo", "-p", "Go."]);
    await running.done;
    expect(await undo(project)).toMatchObject({ code: 1, stderr: expect.stringContaining("cannot tell") });
    await undo(project, "--force");
    expect(project.read("a.txt")).toBe("a");
  });

  test("several tenons on one workspace each keep their checkpoint", async () => {
    const project = new Project();
    const ids = ["one", "two", "three"];
    await Promise.all(ids.map((id) => run(project, [write(id, id)], ["--session-id", id])));
    await undo(project, "two");
    expect(Object.keys(tree(project.cwd))).toEqual(["one", "three"]);
    await Promise.all([undo(project, "one"), undo(project, "three")]);
    expect(tree(project.cwd)).toEqual({});
  });

  test("without git, says so once and goes on", async () => {
    const project = new Project({ ".gitignore": "x\n", "../bin/keep": "" });
    sh(project, "git add . && git commit -qm one");
    for (const name of ["bash", "mkfifo"]) symlinkSync(`/usr/bin/${name}`, project.path(`../bin/${name}`));
    const { stderr } = await run(project, [bash("echo 1 > a"), bash("echo 2 > a")], [], {
      env: { PATH: project.path("../bin") },
    });
    expect(stderr.match(/no undo/g)).toHaveLength(1);
    expect(project.read("a")).toBe("2\n");
  });
});

describe("git history", () => {
  const recover = async (project) => JSON.parse((await undo(project, "--git", "--json")).stdout).refs;

  test("comes back after rm -rf .git, with stashes and commits made between prompts", async () => {
    const project = new Project({ a: "1\n" });
    sh(project, "git checkout -qb main; git add .; git commit -qm one; git pack-refs --all");
    await run(project, [bash("true")]);
    sh(project, "echo 2 > a; git commit -qam two; for n in 3 4; do echo $n > a; git stash -q; done");
    await run(project, [bash("rm -rf .git")], ["-c"]);
    expect((await undo(project, "--git")).stderr).toContain("git init");
    project.git("init", "-q");
    await recover(project);
    const show = (name) => project.git("show", `refs/tenon-recovered/2/${name}:a`);
    expect(["heads/main", "HEAD", "stash/1", "stash/0"].map(show)).toEqual(["2\n", "2\n", "3\n", "4\n"]);
    project.git("fsck", "--full");
  });

  test("comes back when the objects are gone and the refs are not", async () => {
    const project = new Project({ a: "1\n" });
    sh(project, "git add .; git commit -qm one");
    await run(project, [bash("true")]);
    expect(await recover(project)).toEqual([]);
    await run(project, [bash("rm -rf .git/objects/*")], ["-c"]);
    expect(await recover(project)).not.toEqual([]);
    expect(project.git("show", "HEAD:a")).toBe("1\n");
    project.git("fsck", "--full");
  });

  test("an unpushed commit comes back after its pushed parent is fetched again", async () => {
    const project = new Project({ a: "1\n" });
    sh(
      project,
      `git checkout -qb main; git add .; git commit -qm one; git init -q --bare ../remote
      git remote add origin ../remote; git push -q origin main; echo 2 > a; git commit -qam two`,
    );
    await run(project, [bash("rm -rf .git/objects/*")]);
    expect((await undo(project, "--git")).stdout).toContain("git fetch --refetch --all");
    // It brings the objects, though it may complain of the branch that is still broken.
    sh(project, "git fetch --refetch --all || true");
    await recover(project);
    expect(project.git("log", "--format=%s")).toBe("two\none\n");
  });

  test("copies only what is unpushed, moves nothing, and waits for a fetch if it must", async () => {
    const project = new Project({ a: "1\n" });
    sh(
      project,
      `git checkout -qb main; git add .; git commit -qm one; git init -q --bare ../remote
      git remote add origin ../remote; git push -q origin main
      git checkout -qb topic; echo 2 > a; git commit -qam two; git checkout -q main`,
    );
    const lose = "git branch -D topic; git reflog expire --expire=now --all; git gc -q --prune=now";
    await run(project, [bash(lose)]);
    const [{ ref }] = await recover(project);
    expect(project.git("show", `${ref}:a`)).toBe("2\n");
    expect(project.git("branch")).toBe("* main\n");

    sh(project, "rm -rf .git; git init -q");
    expect((await recover(project)).map(({ needsFetch }) => needsFetch)).toEqual([true, true, true]);
    sh(project, "git remote add origin ../remote; git fetch -q");
    await recover(project);
    expect(project.git("log", "--format=%s", ref)).toBe("two\none\n");
  });
});

describe("the service", () => {
  test("a run that only reads stores nothing", async () => {
    const app = await bootFixture({ files: { a: "a" } });
    await app.call("read", { path: "a" });
    expect(app.project.exists("../home/checkpoints")).toBe(false);
  });

  test("restores exact bytes in nested repositories, and runs nothing that a repository configures", async () => {
    const { project, play, checkpoints, session } = await boot({
      ".gitattributes": "* text eol=lf filter=x\n",
      ".gitignore": "*.gen\n",
      "crlf.txt": "a\r\nb\n",
      "tracked.gen": "kept",
      "inner/.gitignore": "out\n",
      "inner/bin": Buffer.from([0, 255, 13, 10]),
    });
    sh(project, "git add -f tracked.gen; git init -q inner; chmod 640 crlf.txt");
    for (const key of ["core.fsmonitor", "filter.x.clean", "filter.x.smudge"])
      project.git("config", key, `touch ${project.dir}/ran`);
    const before = tree(project.cwd);
    await play(bash("rm crlf.txt tracked.gen inner/bin"));
    await checkpoints.restore(session);
    expect(tree(project.cwd)).toEqual(before);
    expect(project.exists("../ran")).toBe(false);
  });

  test("ignored files: restored if a tool wrote them, and never deleted as new", async () => {
    const { project, play, checkpoints, session } = await boot({
      ".gitignore": "*.local\nout/\n",
      "deep/a.local": "a",
      "deep/b.local": "b",
      "c.local": "c",
      "out/d": "d",
    });
    await play(
      bash("rm .gitignore; echo more >> deep/b.local; mv c.local moved; touch deep/new"),
      write("out/d", "x"),
      write("out/e/f", "x"),
    );
    const { skipped } = await checkpoints.restore(session);
    expect(["deep/a.local", "deep/b.local", "moved", "out/d"].map((name) => project.read(name))).toEqual([
      "a",
      "bmore\n",
      "c",
      "d",
    ]);
    expect([project.exists("out/e"), project.exists("deep/new")]).toEqual([false, false]);
    expect(skipped).toMatchObject([{ path: project.path("c.local") }]);
  });

  test("never writes through a link, whoever made it", async () => {
    const { project, play, checkpoints, session } = await boot({ "one/a": "in", "two/a": "in", "../outside/a": "out" });
    await play(bash("rm -r one; ln -s ../outside one; echo x > two/a"));
    sh(project, "rm -r two; ln -s ../outside two");
    const { skipped } = await checkpoints.restore(session, { force: true });
    expect([project.read("one/a"), project.read("../outside/a")]).toEqual(["in", "out"]);
    expect(skipped).toMatchObject([{ path: project.path("two/a") }]);
  });

  test("asks again about a file that is edited while the question is open", async () => {
    const { project, play, checkpoints, session } = await boot({ a: "0" });
    await play(write("a", "agent"));
    project.write({ a: "user" });
    const answers = ["Overwrite", "Cancel"];
    const select = async () => (project.write({ a: "later" }), answers.shift());
    session.scope.provide(Ui, { select });
    await expect(checkpoints.restore(session)).rejects.toMatchObject({ code: "undo_conflict" });
    expect([project.read("a"), answers]).toEqual(["later", []]);
  });

  test.each([
    ["too many files", ["--set", "checkpoints.maxFiles=1"], () => ({})],
    ["the home directory", [], (project) => ({ HOME: project.cwd })],
  ])("warns once about %s", async (_name, args, env) => {
    const project = new Project({ a: "", b: "" });
    const app = await bootFixture({ project, args: ["--yolo", ...args], env: env(project) });
    for (const command of ["rm a", "rm b"]) expect((await app.call("bash", { command })).isError).toBe(false);
    expect(app.warnings.filter((text) => text.includes("no undo"))).toHaveLength(1);
  });

  test("keeps to its size, privately, and names a file that is too large", async () => {
    const limits = ["--set", "checkpoints.maxTotalMb=1", "--set", "checkpoints.maxFileMb=0.3"];
    const { project, play, checkpoints, session } = await boot({ big: "x".repeat(400_000) }, limits);
    for (let round = 0; round < 8; round++) await play(bash("head -c 200000 /dev/urandom > data"));
    const before = readFileSync(project.path("data"));
    expect((await play(bash("rm big data"))).length).toBeLessThan(6);
    expect(parseInt(String(sh(project, "du -sk ../home/checkpoints")))).toBeLessThan(1100);
    expect(String(sh(project, "find ../home/checkpoints -perm /077"))).toBe("");
    expect((await checkpoints.restore(session)).skipped).toMatchObject([{ path: project.path("big") }]);
    expect(readFileSync(project.path("data")).equals(before)).toBe(true);
  });

  test("random changes, undone and redone, give back the exact trees", async () => {
    const path = fc
      .array(fc.constantFrom("a", "b c", "é"), { minLength: 1, maxLength: 3 })
      .map((parts) => `'${parts.join("/")}'`);
    const command = fc.oneof(
      fc.tuple(path, fc.nat(9)).map(([to, n]) => `mkdir -p "$(dirname ${to})"; printf '${n}\\r\\n\\0' >> ${to}`),
      path.map((to) => `rm -rf ${to}`),
      path.map((to) => `rm -rf ${to}; mkdir -p ${to}`),
      fc.tuple(path, path).map(([from, to]) => `mv ${from} ${to}`),
      fc.tuple(path, path).map(([from, to]) => `rm -rf ${to}; ln -s ${from} ${to}`),
      fc.tuple(path, fc.constantFrom("700", "755", "750")).map(([to, mode]) => `chmod ${mode} ${to}`),
    );
    const prompts = fc.array(fc.array(command, { minLength: 1, maxLength: 6 }), { minLength: 2, maxLength: 4 });
    const { project, play, checkpoints, session } = await boot();
    const property = fc.asyncProperty(prompts, async (scripts) => {
      const trees = [tree(project.cwd)];
      for (const script of scripts) {
        const count = (await checkpoints.list(session)).length;
        if ((await play(bash(`${script.join("; ")}; true`))).length > count) trees.push(tree(project.cwd));
        expect(tree(project.cwd)).toEqual(trees.at(-1));
      }
      for (const expected of trees.toReversed().slice(1)) {
        await checkpoints.restore(session);
        expect(tree(project.cwd)).toEqual(expected);
      }
      for (const expected of trees.slice(1)) {
        await checkpoints.redo(session);
        expect(tree(project.cwd)).toEqual(expected);
      }
    });
    await fc.assert(property, { seed: 4, numRuns: 25, endOnFailure: true });
  }, 60_000);
});
