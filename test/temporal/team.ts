// A coordinator, as the built program, with its server, its workers and a model that tells who is asking.
import { expect } from "vitest";
import { launch, tenon } from "../../fixtures/cli.ts";
import { pricedModel } from "../../fixtures/executor-contract.ts";
import { FakeGitHub } from "../../fixtures/github/server.ts";
import { crew, doing, type Crew, type Turn } from "../../fixtures/model/crew.ts";
import { startModel } from "../../fixtures/model/server.ts";
import { committedProject } from "../../fixtures/project.ts";
import { addRemote, coordinatorFlags, PATIENTLY, shareLibraries, startServer, startWorker } from "./pool.ts";

export const COORDINATOR_KEY = "sk-coordinator-83be07c4a9";

export const task = (title: string, dependsOn: string[] = []) => ({
  key: title,
  title,
  currentState: `There is no ${title}.txt.`,
  goalState: `${title}.txt is right.`,
  checks: [{ command: `cat ${title}.txt`, output: "^right$" }],
  dependsOn,
});

export const shell = (command: string) => ["bash", { command }];

export const until = (condition: () => unknown) =>
  expect.poll(async () => Boolean(await condition()), PATIENTLY).toBe(true);

/** With `pullRequests`, tasks are merged on a fake GitHub. Otherwise they end on their branches. */
export async function startTeam(
  tasks,
  players: Crew,
  { size = 1, pullRequests = false, env = {}, workerArgs = [] } = {},
) {
  const main = (turn: Turn) =>
    turn.prompt.includes("Go.") ? doing(turn, ["replan", { reason: "Start", tasks }]) : players.main?.(turn);
  const [server, model] = await Promise.all([
    startServer(env.TEMPORAL_NAMESPACE),
    startModel(crew({ ...players, main })),
  ]);
  const project = committedProject({ "README.md": "A project.\n" });
  project.write(pricedModel(model.baseUrl, COORDINATOR_KEY));
  shareLibraries(project);
  const hub = pullRequests ? await FakeGitHub.start(project) : undefined;
  const remote = hub?.bare.directory ?? addRemote(project);
  const workers = [];
  while (workers.length < size)
    workers.push(await startWorker(server.address, remote, model.baseUrl, { env, args: workerArgs }));
  const delivery = hub ? ["--allow", "merge"] : ["--set", "orchestrator.delivery=branch"];
  const flags = [...coordinatorFlags(server.address), ...delivery, "--model", "p/m", "--tools", "+replan"];
  return {
    server,
    model,
    project,
    hub,
    remote,
    workers,
    run: (...args: string[]) => launch(project, [...flags, "-p", ...args], { env }),
    workerOf: ({ request }: Turn) => workers.find(({ key }) => request.headers.authorization.includes(key)),
    tasks: async () => JSON.parse((await tenon(project, ["tasks", "list", "--json"])).stdout).tasks,
    jobRefs: () => project.git("ls-remote", remote, "refs/tenon/*"),
  };
}
