import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { openPage, PHONE } from "../../../fixtures/browser.ts";
import { eventually, launchGateway } from "../../../fixtures/gateway.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

async function start(script, project = new Project()) {
  const args = ["--webchat", "--set", "webchat.port=0", "--permission-mode", "ask"];
  const gateway = await launchGateway(project, script, { args });
  await eventually(() => gateway.output.stdout).toContain("\n");
  return { ...gateway, address: new URL(gateway.output.stdout) };
}

test("a frame sent twice runs once, and a later client catches up", async () => {
  const { address, prompts } = await start([reply("Hello.")]);
  const token = address.searchParams.get("token");
  function connect() {
    const [socket, lines] = [new WebSocket(`ws://${address.host}/chat/socket`, ["tenon", `token.${token}`]), []];
    onTestFinished(() => socket.terminate());
    return { socket: socket.on("message", (data) => lines.push(JSON.parse(data))), lines };
  }

  const { socket, lines } = connect();
  await once(socket, "open");
  for (const frame of ["not JSON", '{"id":"1","text":"hi"}', '{"id":"1","text":"hi"}']) socket.send(frame);
  const talk = [
    { from: "you", text: "hi" },
    { from: "agent", text: "Hello." },
  ];
  await eventually(() => lines).toMatchObject([{ from: "error" }, ...talk]);
  const later = connect();
  await eventually(() => later.lines).toMatchObject(talk);
  expect(prompts()).toEqual(["hi"]);
});

test("in a browser, a call is approved after a reload, a reply stays text, and the token leaves the address", async () => {
  const [project, markup] = [new Project(), "<img src=x onerror=alert(1)>"];
  const { address } = await start([callTool("write", { path: "a.txt", content: "new" }), reply(markup)], project);
  const { page, send, shows, problems } = await openPage(address.href, PHONE);
  await send("Write it.");
  await shows("Allow write?");
  await page.reload();
  await send(/approve \w{6}/.exec(await page.getByText("Allow write?").textContent())[0]);
  await shows(markup);
  expect([project.read("a.txt"), page.url(), problems]).toEqual(["new", `${address.origin}/chat`, []]);
});
