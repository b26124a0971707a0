import { testExecutor } from "../../../fixtures/executor-contract.ts";

testExecutor(async () => []);
