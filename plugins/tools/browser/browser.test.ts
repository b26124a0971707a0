import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Resolver } from "tenon/plugin-api/http";
import { Ui } from "tenon/plugin-api/ui";
import { expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { launchScripted, processesOf } from "../../../fixtures/cli.ts";
import { callTool } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { redirect, startSite } from "../../../fixtures/site.ts";
import manifest from "../../../package.json" with { type: "json" };
import { PLAYWRIGHT_VERSION } from "./library.ts";

const ARGS = ["--tools", "+browser", "--set", "browser.sandbox=false"];
const SLOW = { timeout: 120_000 };

function scratch() {
  const directory = mkdtempSync(join(tmpdir(), "t-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return { directory, profiles: () => readdirSync(directory).filter((name) => name.startsWith("tenon-web-")) };
}

/** Chromium's children overwrite their environment, so they are found by their profile. */
const processesWith = (text) =>
  readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(text);
    } catch {
      return false;
    }
  });

test("the version that is installed on first use is the one that is tested", () => {
  expect(PLAYWRIGHT_VERSION).toBe(manifest.devDependencies["playwright-core"]);
});

test("every action works, every request obeys the rules, and all ends with the session", SLOW, async () => {
  const other = await startSite({ "/": "Secret" });
  const outside = `other.test:${other.port}`;
  const site = await startSite({
    "/": `<title>Form</title><input aria-label=Name><select><option>a<option>b</select><p id=out></p>
      <button onclick="setTimeout(() => out.textContent = 'Hi ' + document.querySelector('input').value, 50)">Greet</button>
      <script>console.error("boom")</script>`,
    "/leaky": `<img src="http://${outside}/"><iframe src="/away"></iframe>`,
    "/away": redirect(`http://localhost:${other.port}/`),
  });
  const { directory, profiles } = scratch();
  const args = [...ARGS, "--allow", "net(127.0.0.1)"];
  const app = await bootFixture({ args, env: { TMPDIR: directory }, files: { "a.txt": "Private" } });
  const session = await app.session();
  session.scope.provide(Resolver, { lookup: async () => [{ address: "127.0.0.1", family: 4 }] });
  const browser = (action, rest = {}) => app.call("browser", { action, ...rest });

  expect((await browser("click", { target: "a" })).text).toContain("Use navigate first");
  const { text } = await browser("navigate", { url: site.origin });
  expect(text).toMatch(/Title: Form[^]*Console error: boom/);
  await browser("fill", { target: /"Name" \[ref=(\w+)/.exec(text)[1], text: "Ad" });
  await browser("press", { target: "input", key: "a" });
  await browser("fill", { target: "select", text: "b" });
  await browser("click", { target: "button" });
  expect((await browser("wait", { text: "Hi Ada" })).isError).toBe(false);
  expect((await browser("text", { target: "#out" })).text).toBe("Hi Ada");
  expect((await browser("snapshot")).text).toContain("Hi Ada");
  expect((await browser("eval", { code: "[document.querySelector('select').value]" })).text).toBe('["b"]');
  expect((await browser("screenshot")).content[1]).toMatchObject({ type: "image" });

  const file = `file://${app.project.path("a.txt")}`;
  expect((await browser("navigate", { url: file })).text).toContain("not an http");
  await browser("eval", { code: `location = "${file}"` });
  expect((await browser("text")).text).not.toContain("Private");

  const leaky = await browser("navigate", { url: `${site.origin}/leaky` });
  const socket = await browser("eval", {
    code: `new Promise((done) => new WebSocket("ws://${outside}").onerror = () => done("failed"))`,
  });
  expect(socket.text).toContain('"failed"');
  const refused = [...(leaky.text + socket.text).matchAll(/^The browser did not connect to (\S+):/gm)].map(
    ([, host]) => host,
  );
  expect(new Set(refused)).toEqual(new Set(["other.test", "localhost"]));
  expect(other.seen).toEqual([]);

  expect(profiles()).toHaveLength(1);
  await session.close();
  await expect.poll(() => [profiles(), processesWith(directory)], { timeout: 30_000 }).toEqual([[], []]);
});

test("a page's other host is one question, and a stopped step closes the browser", SLOW, async () => {
  const other = await startSite({ "/a.js": "document.title = 'Ran'", "/b.js": "" });
  const scripts = ["a", "b"].map((name) => `<script src="http://localhost:${other.port}/${name}.js"></script>`);
  const site = await startSite({ "/": scripts.join(""), "/never": () => {} });
  const app = await bootFixture({ args: [...ARGS, "--allow", "net(127.0.0.1)"], env: { TMPDIR: scratch().directory } });
  const [session, questions] = [await app.session(), []];
  session.scope.provide(Resolver, { lookup: async () => [{ address: "127.0.0.1", family: 4 }] });
  const select = async ({ detail }) => (questions.push(detail), detail.includes("localhost") ? "Allow once" : "Refuse");
  session.scope.provide(Ui, { select });
  expect((await app.call("browser", { action: "navigate", url: site.origin })).text).toContain("Title: Ran");
  expect(questions).toEqual([expect.stringContaining("contact localhost, on this machine")]);

  app.model.steps.push(callTool("browser", { action: "eval", code: "fetch('/never')" }));
  const run = app.prompt();
  await expect.poll(site.paths, { timeout: 60_000 }).toContain("/never");
  await Promise.all([session.abort(), run]);
  expect((await app.call("browser", { action: "snapshot" })).text).toContain("Use navigate first");
});

test("Chromium and its profile go when tenon is killed", SLOW, async () => {
  const site = await startSite({ "/": () => {} });
  const [project, { directory, profiles }] = [new Project(), scratch()];
  const steps = [callTool("browser", { action: "navigate", url: site.origin })];
  const { child } = await launchScripted(project, steps, [...ARGS, "--allow", "net(127.0.0.1)", "-p", "Go."], {
    env: { TMPDIR: directory },
  });
  await expect.poll(() => site.seen.length, { timeout: 90_000 }).toBe(1);
  expect(processesWith(directory)).not.toEqual([]);
  child.kill("SIGKILL");
  await expect
    .poll(() => [profiles(), processesWith(directory), processesOf(project)], { timeout: 30_000 })
    .toEqual([[], [], []]);
});
