import { expect, test } from "vitest";
import { killAndResume } from "../../fixtures/kills.ts";

test("sessions survive 200 kills at seeded moments, many of them inside a call", async () => {
  const entries = [];
  for (let seed = 1; seed <= 20; seed++) entries.push(...(await killAndResume(seed, 10)));

  const interrupted = entries.filter(({ message }) => message?.content[0]?.text?.startsWith("Interrupted"));
  console.log(`${entries.length} entries, ${interrupted.length} interrupted calls`);
  expect(entries.filter(({ message }) => message?.stopReason === "stop")).toHaveLength(200);
  expect(interrupted.length).toBeGreaterThan(20);
});
