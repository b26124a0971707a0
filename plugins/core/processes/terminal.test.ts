import { expect, test } from "vitest";
import { compatibleModel } from "../../../fixtures/boot.ts";
import { launch, processesOf, TENON } from "../../../fixtures/cli.ts";
import { bash, reply } from "../../../fixtures/model/script.ts";
import { startModel } from "../../../fixtures/model/server.ts";
import { Project } from "../../../fixtures/project.ts";

/** Runs tenon on a real terminal, which `script` holds open. */
async function onTerminal(steps, wrap = (line) => `exec ${line}`) {
  const [project, model] = [new Project(), await startModel(steps)];
  const words = [process.execPath, TENON, ...compatibleModel(model.baseUrl), "--yes", "-p", "go"];
  const line = wrap(words.map((word) => `'${word}'`).join(" "));
  const started = launch(project, ["-qec", line, "/dev/null"], { command: ["script"], stdin: { open: true } });
  return { project, model, ...started };
}

test("a command cannot reach the user's terminal", async () => {
  const { model, done } = await onTerminal([bash("read -rs secret < /dev/tty"), reply("ok")]);

  expect((await done).code).toBe(0);
  expect(model.requests[1].body.messages.at(-1).content).toContain("/dev/tty: No such device");
});

test.each([
  ["leads the session", (line) => `exec ${line}`],
  ["was started by a shell", (line) => `${line}; true`],
])("when the terminal closes and tenon %s, it exits and its commands end", async (_, wrap) => {
  const command = "setsid sleep 301 & trap '' TERM HUP; sleep 302";
  const { project, child } = await onTerminal([bash(command)], wrap);
  await expect.poll(() => processesOf(project)).toEqual(expect.arrayContaining(["sleep 301", "sleep 302"]));

  child.kill("SIGKILL");

  await expect.poll(() => processesOf(project)).toEqual([]);
});
