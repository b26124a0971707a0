// `npm run bench:web`: the web UI in Chromium, on sessions of 100 and 10,000 entries. It prints medians.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { openUi } from "../../fixtures/browser.ts";
import { tenon } from "../../fixtures/cli.ts";
import { answered, called, returned, said } from "../../fixtures/entries.ts";
import { Project } from "../../fixtures/project.ts";
import { launchServer } from "../../fixtures/serve.ts";
import { sessionFile } from "../../fixtures/session-file.ts";

const RUNS = 5;
const section = (n: number) =>
  `## Part ${n}\n\nThe **reader** takes \`chunk-${n}\` and ${"checks it against the index, ".repeat(5)}as planned.\n\n- one\n- two\n\n\`\`\`python\ndef part_${n}(rows):\n    return [r for r in rows if r.size > ${n}]\n\`\`\`\n\n`;
const turn = (n: number) => [
  said(`Question ${n}?`),
  called("bash", { command: "ls" }, `c${n}`),
  returned("bash", "a file\n".repeat(30), `c${n}`),
  answered(section(n)),
];
const median = (values: number[]) => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1]);

/** 20 KB of Markdown, over about 8 s. */
async function slowly({ events, begin }) {
  const response = begin();
  for (const event of events({ text: `${Array.from({ length: 72 }, (_, n) => section(n)).join("")}The end.` })) {
    response.write(event);
    await sleep(4);
  }
  response.end();
}

test.each([100, 10_000])("%i entries", async (count) => {
  const project = new Project();
  const entries = Array.from({ length: count / 4 }, (_, n) => turn(n)).flat();
  for (let run = 0; run < RUNS; run++) {
    project.write({ "long.jsonl": sessionFile(entries, { id: `long-${run}` }) });
    await tenon(project, ["sessions", "import", "long.jsonl"]);
  }
  const { page, draft, send, shows } = await openUi(
    await launchServer(project, [slowly], ["--context-window", "10000000"]),
  );
  await draft.waitFor();
  const opening = [];
  for (let run = 0; run < RUNS; run++) {
    await page.evaluate(() => (location.hash = "#/tasks"));
    await shows("No tasks");
    opening.push(
      await page.evaluate(async (id) => {
        const start = performance.now();
        location.hash = `#/chat/${id}`;
        while (!document.querySelector(".reply")) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return performance.now() - start;
      }, `long-${run}`),
    );
  }

  await page.evaluate(() => {
    globalThis.echoes = [];
    addEventListener("keydown", ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => echoes.push(performance.now() - timeStamp))),
    );
  });
  await send("Go on.");
  await page.locator(".reply[aria-busy=true]").waitFor();
  await draft.pressSequentially("x".repeat(100), { delay: 50 });
  await shows("The end.");
  const echoes = await page.evaluate(() => globalThis.echoes);
  expect(echoes).toHaveLength(100);
  console.log(
    `${count} entries: opens in ${median(opening)} ms; while a reply streams, a key shows in ${median(echoes)} ms, at worst ${Math.round(Math.max(...echoes))} ms`,
  );
});
