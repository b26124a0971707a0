import { testExecutor } from "../../fixtures/executor-contract.ts";
import { addRemote, coordinatorFlags, shareLibraries, startServer, startWorker } from "./pool.ts";

testExecutor(async (project, baseUrl) => {
  const { address } = await startServer();
  shareLibraries(project);
  await startWorker(address, addRemote(project), baseUrl);
  return coordinatorFlags(address);
});
