import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runScripted } from "../fixtures/cli.ts";
import { reply } from "../fixtures/model/script.ts";
import { Project } from "../fixtures/project.ts";

const ANSWERED = { code: 0, stdout: "ok\n" };
const prompt = (project) => runScripted(project, [reply("ok")], ["--no-session", "-p", "go"]);

async function warmedUp() {
  const project = new Project();
  await prompt(project);
  const directory = join(project.home, "cache");
  return { project, file: join(directory, readdirSync(directory)[0]) };
}

test("the first run makes the code cache, and the next one accepts it", async () => {
  const { project, file } = await warmedUp();
  const { ino } = statSync(file);
  expect(await prompt(project)).toMatchObject(ANSWERED);
  expect(statSync(file).ino).toBe(ino);
});

test.each([
  ["empty", () => Buffer.alloc(0)],
  ["cut short", (bytes) => bytes.subarray(0, 5000)],
  ["damaged inside", (bytes) => bytes.fill(0xff, 1000, 50_000)],
  ["from another build", (bytes) => bytes.fill("0", 0, 16)],
])("a code cache that is %s is replaced", async (_, spoil) => {
  const { project, file } = await warmedUp();
  const spoiled = spoil(readFileSync(file));
  writeFileSync(file, spoiled);
  expect(await prompt(project)).toMatchObject(ANSWERED);
  expect(readFileSync(file).equals(spoiled)).toBe(false);
});

test("a cache that cannot be written stops neither the run nor a TypeScript plugin", async () => {
  // A file in the directory's place stops root too, which a mode would not.
  const project = new Project({ "../home/cache": "", "../home/plugins/a.ts": "export default (): void => {};" });
  expect(await prompt(project)).toMatchObject({ ...ANSWERED, stderr: "" });
});
