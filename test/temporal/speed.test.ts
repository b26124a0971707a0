// A benchmark: it prints its figure, and fails only if the work is not done or not shared.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { commitFile, doing, review, type Turn } from "../../fixtures/model/crew.ts";
import { startTeam, task } from "./team.ts";

const [TASKS, WAIT_MS] = [12, Number(process.env.MODEL_WAIT_MS ?? 5000)];

/** Resolves to the seconds from the coordinator's start to its exit. */
async function expectDoneBy(size: number): Promise<number> {
  const asking = new Set();
  let most = 0;
  const slowly = (answer) => async (turn: Turn) => {
    most = Math.max(most, asking.add(team.workerOf(turn)).size);
    await sleep(WAIT_MS);
    asking.delete(team.workerOf(turn));
    return answer(turn);
  };
  const worker = slowly((turn) => doing(turn, commitFile(`${turn.title}.txt`, "right")));
  const tasks = Array.from({ length: TASKS }, (_, n) => task(`n${n}`));
  const team = await startTeam(tasks, { worker, reviewer: slowly(review) }, { size });
  const began = performance.now();
  const { code } = await team.run("Go.").done;
  expect([code, most]).toEqual([0, size]);
  return (performance.now() - began) / 1000;
}

test("speed: three workers against one, with a model that mostly waits", async () => {
  const [one, three] = [await expectDoneBy(1), await expectDoneBy(3)];
  console.log(
    `${TASKS} tasks, ${WAIT_MS} ms a request: 1 worker ${one.toFixed(1)} s, 3 workers ${three.toFixed(1)} s, ${(one / three).toFixed(2)}x`,
  );
});
