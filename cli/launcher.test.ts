import { cpSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { runScripted, tenon, TENON } from "../fixtures/cli.ts";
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

const mainCaches = ({ home }) =>
  (existsSync(join(home, "cache")) ? readdirSync(join(home, "cache")) : []).flatMap(
    (name) => name.match(/main.*/) ?? [],
  );

test("the build's cache serves a new home, so a plain command makes none", async () => {
  const project = new Project();
  expect(await tenon(project, ["--help"])).toMatchObject({ code: 0 });
  expect(mainCaches(project)).toEqual([]);
});

test("without the build's cache, a plain command leaves a partial one, and a prompt the full one", async () => {
  const project = new Project();
  const dist = project.path("../copy/dist");
  cpSync(dirname(TENON), dist, { recursive: true, filter: (path) => !path.includes("/dist/code-") });
  symlinkSync(join(dirname(TENON), "../node_modules"), join(dist, "../node_modules"));
  const options = { command: [process.execPath, join(dist, "tenon.js")] };
  await tenon(project, ["--help"], options);
  expect(mainCaches(project)).toEqual(["main-partial"]);
  expect(await runScripted(project, [reply("ok")], ["--no-session", "-p", "go"], options)).toMatchObject(ANSWERED);
  expect(mainCaches(project)).toEqual(["main", "main-partial"]);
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
