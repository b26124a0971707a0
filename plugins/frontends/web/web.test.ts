import { symlinkSync } from "node:fs";
import sharp from "sharp";
import { expect, test } from "vitest";
import { openPage, openUi, PHONE } from "../../../fixtures/browser.ts";
import { launch, launchScripted, runScripted, tenon } from "../../../fixtures/cli.ts";
import { withDaemon } from "../../../fixtures/daemon.ts";
import { answered, called, returned, said } from "../../../fixtures/entries.ts";
import { commitFile, crew, doing } from "../../../fixtures/model/crew.ts";
import { bash, callTool, callTools, reply } from "../../../fixtures/model/script.ts";
import { never, repository, task } from "../../../fixtures/orchestrate.ts";
import { Project } from "../../../fixtures/project.ts";
import { launchServer } from "../../../fixtures/serve.ts";
import { sessionFile } from "../../../fixtures/session-file.ts";
import { startSite } from "../../../fixtures/site.ts";

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

/** Streams all but the end of a reply, and that once `until` resolves. */
const held = (said, until) => async (request) => {
  const [events, response] = [request.events(said), request.begin()];
  for (const event of events.slice(0, -4)) response.write(event);
  await until;
  for (const event of events.slice(-4)) response.write(event);
  response.end();
};

const sessionsOf = async (project) => JSON.parse((await tenon(project, ["sessions", "list", "--json"])).stdout);
const promptsOf = ({ body }) => body.messages.filter(({ role }) => role === "user").map(({ content }) => content);

test("a chat streams, is steered and stopped, and after a restart is drawn again from the log", async () => {
  const [project, rest] = [new Project({ "a.js": "const a = 1;\n" }), gate()];
  const edit = callTool("edit", { path: "a.js", edits: [{ oldText: "1", newText: "2" }] });
  const text = "It is **streaming**:\n\n```js\nreturn 2;\n```\n\nand so on, to the very end.";
  const script = [
    { thinking: "Let me see.", ...edit },
    held({ text }, rest),
    reply("Steered."),
    held({ text }, never()),
  ];
  const server = await launchServer(project, script);
  const { page, draft, button, shows, send, problems } = await openUi(server);

  await send("Change a.");
  await shows("streaming");
  expect(page.url()).not.toContain("token");
  await draft.fill("Later.");
  await button("Queue").click();
  await draft.fill("Sooner.");
  await draft.press("Enter");
  await shows("Steering Sooner.");
  await draft.fill("Unsent.");
  await page.reload();
  await shows("Queued Later.");
  expect(await page.locator(".reply strong, .reply .hljs-keyword, .added code").allInnerTexts()).toEqual([
    "const a = 2;",
    "streaming",
    "return",
  ]);
  expect(await page.locator(".reply").innerText()).not.toContain("very end.");

  rest.open();
  await expect.poll(() => page.locator(".reply strong").count()).toBe(2);
  expect(promptsOf(server.model.requests[3])).toEqual(["Change a.", "Sooner.", "Later."]);
  await draft.press("Alt+Enter");
  await shows("Queued Unsent.");
  await draft.press("Escape");
  await shows("Interrupted.");
  await expect.poll(() => draft.inputValue()).toBe("Unsent.");
  await button("Send").waitFor();
  const streamed = await page.getByRole("log").innerText();
  expect(streamed).toMatch(/Let me see[^]*a\.js \(\+1 -1\)[^]*very end\.[^]*Steered\./);

  await server.call(`POST /api/sessions/${page.url().split("/").at(-1)}/input`, { text: "/mode ask" });
  await button("ask mode").waitFor();
  server.child.kill("SIGKILL");
  await shows("Reconnecting");
  await button("Send").click();
  await shows("cannot be reached", ".toast");
  await launchServer(project, [reply("Back.")], ["--port", new URL(server.url).port]);
  await page.getByText("Reconnecting").waitFor({ state: "detached" });
  expect(await page.getByRole("log").innerText()).toBe(streamed);
  await draft.press("Enter");
  await shows("Back.");
  expect(await page.locator(".chips").innerText()).toContain("ask mode");
  expect(problems).toEqual([]);
});

test("commands, files and images are sent, and sessions are renamed, found, resumed and deleted", async () => {
  const project = new Project({ "notes.txt": "Buy milk." });
  await runScripted(project, [reply("A pangolin has scales.")], ["-p", "Name an animal."]);
  const server = await launchServer(project, [reply("It is red.")]);
  const { page, draft, button, link, shows, send, problems } = await openUi(server);

  await draft.fill("/mod");
  await page.getByRole("option", { name: /^\/mode / }).waitFor();
  await draft.press("Enter");
  await page.getByRole("combobox", { name: "Filter" }).waitFor();
  await page.keyboard.type("changes nothing");
  await page.keyboard.press("Enter");
  await button("plan mode").waitFor();
  await page.keyboard.type("See @not");
  await page.getByRole("option", { name: "notes.txt" }).click();
  const buffer = await sharp({ create: { width: 8, height: 8, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  await page.locator("[type=file]").setInputFiles({ name: "red.png", mimeType: "image/png", buffer });
  await button("Remove image 1").waitFor();
  await button("Send").click();
  await shows("It is red.");
  expect(server.model.requests[0].raw).toMatch(/Buy milk\.[^]*See @notes\.txt[^]*data:image\/png/);
  await expect.poll(() => page.locator(".prompt img").evaluate((image) => image.naturalWidth)).toBe(8);

  await button("Rename").click();
  await page.keyboard.type("Colours\n");
  await link("Colours").waitFor();
  await page.keyboard.press("Control+k");
  await page.keyboard.type("pangolin");
  await link("has scales").click();
  await shows("A pangolin has scales.");
  await send("!echo $((6 * 7))");
  await shows("42", ".output");
  await send("/fork");
  await page.getByRole("option", { name: "Name an animal." }).click();
  await expect.poll(() => draft.inputValue()).toBe("Name an animal.");
  await link("has scales").click();
  await shows("A pangolin has scales.");
  await button("Delete the session").click();
  await button("Delete").click();
  await shows("What shall we work on?");
  expect(await sessionsOf(project)).toMatchObject([{ name: "Colours" }]);
  expect(problems).toEqual([]);
});

test("a phone answers for a background agent, and reads a session that a terminal holds", async () => {
  const project = new Project();
  const terminal = await launchScripted(project, [bash("echo first"), never], ["--yolo", "-p", "Held elsewhere."]);
  const script = [
    callTool("write", { path: "b.txt", content: "bee\n".repeat(60) }),
    callTool("question", { question: "Which?" }),
    reply(`Thanks.\n\n- A table:\n\n  ${"|column".repeat(20)}|\n  ${"|-".repeat(20)}|`),
  ];
  const { model, modelArgs, run } = await withDaemon(script, project);
  const { stdout } = await run("daemon", "start", ...modelArgs, "--permission-mode", "ask");
  const { page, draft, button, link, shows } = await openPage(/Web UI: (\S+)/.exec(stdout)[1], PHONE);

  await run("agent", "start", "Write the file.");
  await link("Allow write?").click();
  await shows("bee", ".question .added");
  await expect.poll(() => page.title()).toBe("(1) Write the file. · tenon");
  await draft.press("Enter");
  expect(project.exists("b.txt")).toBe(false);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
  await shows("Scroll to see the rest");
  await page.locator(".subject").evaluate((box) => box.scrollTo(0, box.scrollHeight));
  await page.getByText("Scroll to see the rest").waitFor({ state: "detached" });
  await button("Allow once").click();
  await page.getByRole("textbox", { name: "Which?" }).fill("The second.");
  await button("Answer").click();
  await shows("Thanks.");
  await page.locator("table[tabindex='0']").waitFor();
  expect(await page.locator(".scroller").evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);
  expect(project.read("b.txt")).toBe("bee\n".repeat(60));
  expect(model.requests[2].raw).toContain("The user answered: The second.");

  await expect.poll(() => terminal.model.requests.length).toBe(2);
  await button("Sessions").click();
  await link("Held elsewhere.").click();
  await shows("You can only read this session.");
  await shows("echo first");
  const id = page.url().split("/").at(-1);
  terminal.child.kill("SIGKILL");
  await terminal.done;
  await button("Try again").click();
  await draft.waitFor();
  await page.close();
  const resume = async () => (await runScripted(project, [reply("Mine.")], ["--session", id, "-p", "Go."])).stdout;
  await expect.poll(resume, { interval: 500, timeout: 40_000 }).toBe("Mine.\n");
});

test("a session that the page has resumed goes back under the rules of a door that asks for it", async () => {
  const project = new Project();
  await runScripted(project, [reply("Hello.")], ["--session-id", "shared", "-p", "Hi."]);
  const script = [callTool("write", { path: "a.txt", content: "" }), reply("It was refused.")];
  const { call } = await launchServer(project, script, ["--permission-mode", "ask"]);
  const watching = await call("GET /api/sessions/shared/events");

  const messages = [{ role: "user", content: "Write." }];
  const answer = await call("POST /v1/chat/completions", { messages }, { "x-session-id": "shared" });

  expect(await answer.text()).toContain("It was refused.");
  expect(await watching.text()).toContain("Hello.");
});

test("no text and no artifact runs script, or reaches another server", async () => {
  const site = await startSite({});
  const run = "top.ran = 1; document.title = 'ran'; console.log('ran')";
  const markup = `<img src=x onerror="${run}"><script>${run}</script><img src="${site.origin}/img">`;
  const fileName = `<img src=x onerror="ran = 1">.txt`;
  const project = new Project({
    [fileName]: markup,
    "page.html": `<style>@import "${site.origin}/css"; h1 { color: rgb(1, 2, 3); background: url(${site.origin}/bg) }</style>
      <link rel=preconnect href="${site.origin}"><LINK/rel=prefetch href="${site.origin}/prefetch">
      <meta http-equiv=refresh content="0; url=${site.origin}/refresh"><h1>Report</h1>${markup}
      <a href="${site.origin}/link">Away</a> <form action="${site.origin}/form"><button>Go</button></form>
      <video src="${site.origin}/video"></video><object data="${site.origin}/object"></object>
      <iframe src="${site.origin}/frame"></iframe>`,
    "picture.svg": `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="${run}"><script>${run}</script><image href="${site.origin}/svg"/></svg>`,
    "notes.md": `${markup}\n\n![A chart](${site.origin}/md)`,
  });
  const published = [fileName, "page.html", "picture.svg", "notes.md"];
  const text = `${markup}\n\n[Click](javascript:ran=1) ![A picture](${site.origin}/picture)\n\n\`\`\`"><img\n${markup}\n\`\`\`\n\nThe end.`;
  const script = [
    callTools(
      ["bash", { command: "cat *.txt; false" }],
      ["write", { path: `new ${fileName}`, content: markup }],
      [markup, {}],
    ),
    callTools(...published.map((path) => ["publish_artifact", { path }])),
    { thinking: markup, text },
  ];
  const { page, link, shows, send, problems } = await openUi(await launchServer(project, script, ["--yolo"]));
  const logged = [];
  page.on("console", (message) => logged.push(message.text()));

  await send(markup);
  await shows("The end.");
  await page.getByText("Thinking:").click();
  for (const place of [
    "h1",
    ".sessions",
    ".prompt",
    ".output",
    ".diff",
    ".fold .markdown",
    ".reply .prose",
    ".reply .code",
  ])
    await shows("<img src=x onerror=", place);
  expect(await page.locator("body :is(script, img:not([src='/icon.svg']), a[href^=javascript])").count()).toBe(0);
  expect(problems).toEqual([]);

  async function view(name) {
    await link("Artifacts").click();
    await page.locator(".artifact", { hasText: name }).click();
  }
  await view("page.html");
  const frame = page.frameLocator("iframe");
  expect(await frame.getByText("Report").evaluate((title) => [getComputedStyle(title).color, origin])).toEqual([
    "rgb(1, 2, 3)",
    "null",
  ]);
  expect(await frame.locator("link, meta, iframe").count()).toBe(0);
  for (const control of ["Away", "Go"]) await frame.getByText(control).click({ noWaitAfter: true });
  await view("picture.svg");
  await expect.poll(() => page.locator(".picture").evaluate((image) => image.naturalWidth)).toBe(9);
  await view("notes.md");
  await shows("A chart");
  await view(fileName);
  await shows(markup);

  // Even markup that did get into the page could do nothing.
  await page.evaluate((html) => document.body.append(document.createRange().createContextualFragment(html)), markup);
  await expect.poll(() => problems.join()).toMatch(/inline event handler/);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
  expect(logged).not.toContain("ran");
  expect(site.paths()).toEqual([]);
  expect(page.context().pages()).toHaveLength(1);
});

test("of 10,000 entries only the last are drawn, and earlier ones come without moving what is read", async () => {
  const turn = (at) => [
    said(`Question ${at}?`),
    called("ls", {}, `c${at}`),
    returned("ls", "a", `c${at}`),
    answered(`Answer ${at}.`),
  ];
  const project = new Project({ "long.jsonl": sessionFile(Array.from({ length: 2500 }, (_, at) => turn(at)).flat()) });
  await tenon(project, ["sessions", "import", "long.jsonl"]);
  const { url, token } = await launchServer(project);
  const { page, button, shows } = await openPage(`${url}/?token=${token}#/chat/sample`);
  const isInSight = (text) =>
    page.getByText(text, { exact: true }).evaluate((element) => {
      const { top, bottom } = element.getBoundingClientRect();
      return top >= 0 && bottom <= innerHeight;
    });

  await expect.poll(() => isInSight("Answer 2499.")).toBe(true);
  expect(await page.locator(".log > :not(.more)").count()).toBe(100);
  await page.locator(".scroller").evaluate((box) => box.scrollTo(0, 0));
  await shows("Answer 2440.");
  await expect.poll(() => isInSight("Answer 2467.")).toBe(true);
  await button("Go to the end").click();
  await expect.poll(() => isInSight("Answer 2499.")).toBe(true);
});

test("the task graph follows the work", async () => {
  const [first, second] = [gate(), gate()];
  const tasks = [
    { key: "a", ...task("Dig") },
    { key: "b", ...task("Plant", { dependsOn: ["a"] }) },
  ];
  const script = crew({
    main: (turn) => (turn.prompt.includes("Go.") ? doing(turn, ["replan", { reason: "Start", tasks }]) : undefined),
    worker: (turn) =>
      turn.title === "Dig" ? first.then(() => doing(turn, commitFile("hole.txt", "deep"))) : (second.open(), never()),
  });
  const { page, button, link, shows, send } = await openUi(
    await launchServer(repository(), script, ["--yolo", "--tools", "+replan"]),
  );
  const states = () => page.locator(".node").evaluateAll((nodes) => nodes.map(({ className }) => className));

  await send("Go.");
  await link("Graph").click();
  await expect.poll(states).toEqual(["node running", "node waiting"]);
  first.open();
  await expect.poll(states, { timeout: 50_000 }).toEqual(["node completed", "node running"]);
  expect(await page.locator(".drawing > svg .met").count()).toBe(1);
  await second;
  await button(/^Plant/).click();
  await link("Watch its thread").click();
  await shows("This is a thread of another session.");
});

test("stats --web shows the charts, and serves nothing else", async () => {
  const project = new Project({ "old.jsonl": sessionFile([said("Hi."), answered("One."), answered("Two.")]) });
  await tenon(project, ["sessions", "import", "old.jsonl"]);
  const { output } = launch(project, ["stats", "--web"]);
  await expect.poll(() => output.stdout).toContain("http");
  const url = new URL(/http\S+/.exec(output.stdout)[0]);
  const { page, button, shows } = await openPage(url.href);

  await shows("No requests in this period");
  await page.getByLabel("Period").selectOption("All time");
  await page.getByRole("img", { name: "2026-05-04: $2.00" }).waitFor();
  await button("Tokens 220").click();
  await page.getByRole("img", { name: "2026-05-04: 220" }).waitFor();
  const headers = { authorization: `Bearer ${url.searchParams.get("token")}` };
  expect((await fetch(`${url.origin}/api/sessions`, { headers })).status).toBe(404);
});

test("--web-ui-dir serves its own files only, and the routes refuse bad input", async () => {
  const project = new Project({
    "ui/index.html": "Mine",
    "ui/a b.css": "p {}",
    "ui/.env": "A=1",
    "private.txt": "No.",
  });
  symlinkSync("../private.txt", project.path("ui/link.txt"));
  const { call } = await launchServer(project, [], ["--web-ui-dir", "ui"]);
  const statusOf = async (route, body?) => (await call(route, body)).status;

  expect(await (await call("GET /")).text()).toBe("Mine");
  expect((await call("GET /a%20b.css")).headers.get("content-type")).toMatch(/^text\/css/);
  for (const path of ["app.js", ".env", "link.txt", "..%2Fprivate.txt", "%", "api/sessions/none/events"])
    expect(await statusOf(`GET /${path}`), `/${path}`).toBe(404);
  const { id } = await (await call("POST /api/sessions")).json();
  expect(await statusOf(`POST /api/sessions/${id}/input`, { text: 1 })).toBe(400);
  expect(await statusOf(`POST /api/sessions/${id}/input`, { text: "", images: ["AAAA"] })).toBe(400);
  expect(await statusOf(`POST /api/sessions/${id}/dialogs/gone`, { choice: 0 })).toBe(409);
  expect(await statusOf("GET /api/sessions?limit=many")).toBe(400);
});
