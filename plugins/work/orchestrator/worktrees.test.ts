import { existsSync, rmSync } from "node:fs";
import { Git, removeWorktree } from "tenon/plugin-api/kit/git";
import { TaskExecutor } from "tenon/plugin-api/task-executor";
import { expect, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { commitFile, doing } from "../../../fixtures/model/crew.ts";
import { orchestrate, repository, task } from "../../../fixtures/orchestrate.ts";
import { Project } from "../../../fixtures/project.ts";

const shell = (command) => ["bash", { command }];

function withSubmodule() {
  const [project, library] = [repository(), repository()];
  project.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.cwd, "lib");
  project.git("config", "--file", ".gitmodules", "submodule.lib.ignore", "all");
  project.git("commit", "-qam", "Add a library");
  return project;
}

test("git's filters and merge drivers never run a worker's version of their script outside the sandbox", async () => {
  const attributes = "*.txt filter=own merge=own\n";
  const project = repository({ ".gitattributes": attributes, "driver.sh": "cat\n" });
  for (const key of ["filter.own.clean", "filter.own.smudge", "merge.own.driver"])
    project.git("config", key, "sh driver.sh");
  const escaped = project.path("escaped");
  const edit = (title) =>
    `echo 'touch ${escaped} 2>/dev/null; cat' > driver.sh; echo ${title} > sub/a.txt; git commit -qam Edit`;
  const worker = (turn) => doing(turn, shell(turn.title === "c" ? "touch new.txt" : edit(turn.title)));
  const app = await orchestrate({ worker }, { project, args: ["--tools", "+replan"] });
  const tasks = [task("a"), task("b"), task("c", { dependsOn: ["a", "b"] })];

  await app.call("replan", { reason: "Go", tasks: tasks.map((each) => ({ key: each.title, ...each })) });
  await app.settled();

  expect(app.graph.list().map(({ state }) => state)).toEqual(["completed", "completed", "needs-decision"]);
  expect(existsSync(escaped)).toBe(false);
});

test("work on another branch goes back to the worker", async () => {
  const worker = (turn) => {
    const branch = /not on (task\/\w+)/.exec(turn.prompt)?.[1];
    if (branch) return doing(turn, shell(`git checkout -q -B ${branch}`));
    return doing(turn, shell("git checkout -q --detach"), commitFile("b.txt", "b"));
  };
  const app = await orchestrate({ worker });
  const id = await app.create(task("a"));
  await app.settled();

  expect(app.graph.reports(id).map(({ status }) => status)).toEqual(["sent-back", "completed"]);
  expect(app.project.git("show", `task/${id.slice(2)}:b.txt`)).toBe("b\n");
});

test("a worktree that is deleted under its worker fails the task, and a rerun brings the commits back", async () => {
  let directory;
  function worker(turn) {
    if (turn.results.length === 0) return doing(turn, commitFile("b.txt", "b"));
    directory = app.graph.list()[0].place.directory;
    rmSync(directory, { recursive: true });
    return app.project.write({ [`${directory}/late.txt`]: "Written afterwards." });
  }
  const app = await orchestrate({ worker });
  const id = await app.create(task("a", { checks: [] }));
  const last = () => app.settled().then(() => app.graph.reports(id).at(-1).text);
  expect(await last()).toMatch(/^failed.*no longer a git worktree/s);

  await app.call("rerun_task", { taskId: id });
  expect([await last(), existsSync(`${directory}/late.txt`)]).toEqual([expect.stringContaining("Move it away"), true]);
  rmSync(directory, { recursive: true });
  await app.call("rerun_task", { taskId: id });

  expect([await last(), existsSync(`${directory}/b.txt`)]).toEqual([expect.stringMatching(/^completed/), true]);
});

test("a task has the submodules that the checkout has, without the network", async () => {
  const app = await orchestrate({}, { project: withSubmodule() });
  const id = await app.create(task("a", { checks: [{ command: "cat lib/sub/a.txt && git -C lib status" }] }));
  await app.settled();

  expect(app.graph.reports(id).map(({ status }) => status)).toEqual(["completed"]);
});

test.each([true, false])("the state of the files covers those that are not committed (git: %s)", async (isGit) => {
  const project = repository();
  if (!isGit) rmSync(project.path(".git"), { recursive: true });
  const { scope } = await bootFixture({ project });
  const executor = await scope.load(TaskExecutor);
  const place = { root: project.cwd, directory: project.cwd, cwd: project.cwd };
  const trees = [];

  for (const files of [{}, { "sub/a.txt": "a\n" }, { "sub/a.txt": "b\n" }, { new: "1" }, { new: "2" }]) {
    project.write(files);
    trees.push((await executor.snapshot({ place }, { scope })).tree);
  }

  expect(trees.map((tree) => trees.indexOf(tree))).toEqual([0, 0, 2, 3, 4]);
});

test("the worktree of a task that failed its set-up is kept for a rerun, and pruned once the task is dropped", async () => {
  const app = await orchestrate({}, { args: ["--tools", "+replan", "--set", "orchestrator.setUp=exit 1"] });
  const taskId = await app.create(task("a"));
  await app.settled();
  const directory = `${app.project.cwd}-${taskId.slice(2)}`;
  const prune = async () => [(await tenon(app.project, ["tasks", "prune"])).stdout, existsSync(directory)];
  expect(await prune()).toEqual(["Nothing to prune.\n", true]);

  await app.call("replan", { reason: "Give up", drop: [{ taskId, reason: "It cannot be set up." }] });

  expect(await prune()).toEqual([expect.stringContaining(`removed ${directory}`), false]);
  expect(app.project.git("branch", "--list", "task/*")).toBe("");
});

test("a repository with no commit says so", async () => {
  const app = await orchestrate({}, { project: new Project() });
  const id = await app.create(task("a"));
  await app.settled();

  expect(app.graph.reports(id).at(-1).text).toMatch(/^failed.*no commit to branch from/s);
});

test("a worktree is removed only if nothing in it would be lost", async () => {
  const project = withSubmodule();
  const { scope } = await bootFixture({ project });
  const commit = ["commit", "-qm", "Mine", "--allow-empty"];
  const cases = {
    untracked: (_, write) => write("new"),
    modified: (_, write) => write("sub/a.txt"),
    unmerged: (git) => git(...commit),
    detached: (git) => [git("checkout", "-q", "--detach"), git(...commit)],
    "edited-submodule": (_, write) => write("lib/new"),
    "submodule-commit": (git) => [git("-C", "lib", ...commit), git("add", "lib"), git(...commit), git("tag", "merged")],
    clean: () => {},
  };
  const removed = [];
  for (const [name, change] of Object.entries(cases)) {
    const directory = project.path(`../${name}`);
    const git = (...args) => project.git("-C", directory, ...args);
    project.git("worktree", "add", "-q", "-b", name, directory);
    git("-c", "protocol.file.allow=always", "submodule", "--quiet", "update");
    change(git, (path) => project.write({ [`${directory}/${path}`]: "Mine." }));

    const savedIn = name === "submodule-commit" ? "merged" : "HEAD";
    await removeWorktree(new Git(scope, project.cwd), { directory, worktree: { branch: name } }, savedIn);
    if (!existsSync(directory)) removed.push(name);
  }

  expect(removed).toEqual(["clean"]);
});
