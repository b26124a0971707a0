import { once } from "node:events";
import { readdirSync, rmSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { launch, processesOf } from "../../../fixtures/cli.ts";
import { withDaemon } from "../../../fixtures/daemon.ts";
import { callTool, reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";

test("one daemon starts however many ask, keeps its flags over a restart, and stops", async () => {
  const { run, json, crash } = await withDaemon();
  expect((await run("daemon", "status")).code).toBe(1);
  const started = await Promise.all([1, 2, 3].map(() => json("daemon", "start", "--deny", "bash")));
  expect(started.map(({ pid }) => pid)).toEqual([1, 2, 3].map(() => started[0].pid ?? "none"));
  expect((await run("daemon", "start", "--yolo")).code).toBe(2);

  const restarted = await json("daemon", "restart");
  expect([restarted.pid === started[0].pid, restarted.launch.flags]).toEqual([false, ["--deny=bash"]]);
  await crash();
  expect(await json("daemon", "start")).toMatchObject({ running: true });
  expect(await json("daemon", "stop")).toEqual({ stopped: true });
  expect(await json("daemon", "status")).toMatchObject({ running: false });
});

test("the socket is private and needs the token, and only it controls the daemon", async () => {
  const { project, json } = await withDaemon();
  const foreground = launch(project, ["daemon", "start", "--foreground"]);
  await expect.poll(() => foreground.output.stderr).toContain("is process");
  const [{ url }, { token }] = [await json("daemon", "status"), await json("serve", "token")];
  const directory = join(project.home, "daemon");
  const socketPath = join(
    directory,
    readdirSync(directory).find((name) => name.endsWith(".sock")),
  );
  const [response] = await once(request({ socketPath, path: "/api/daemon" }).end(), "response");
  const headers = { authorization: `Bearer ${token}` };

  expect([response.resume().statusCode, statSync(socketPath).mode & 0o777]).toEqual([401, 0o600]);
  expect((await fetch(`${url}/api/daemon/stop`, { method: "POST", headers })).status).toBe(404);
  await json("daemon", "stop");
  expect((await foreground.done).code).toBe(0);
});

test("a reload brings new rules to open sessions, and broken settings leave the old ones", async () => {
  const read = [callTool("read", { path: "a.txt" }), reply("Done.")];
  const { project, model, modelArgs, run, json } = await withDaemon(
    [...read, ...read, callTool("mine", {}), reply("Thanks.")],
    new Project({ "a.txt": "alpha" }),
  );
  const [{ url }, { token }] = [await json("daemon", "start", ...modelArgs), await json("serve", "token")];
  async function readsIt() {
    const headers = { authorization: `Bearer ${token}`, "x-session-id": "s" };
    const body = JSON.stringify({ messages: [{ role: "user", content: "go" }] });
    await (await fetch(`${url}/v1/chat/completions`, { method: "POST", headers, body })).text();
    return model.requests.at(-1).body.messages.at(-1).content.includes("alpha");
  }
  project.write({ "../home/settings.json": "{" });
  const headers = { authorization: `Bearer ${token}` };
  const directory = join(project.home, "daemon");
  const socketPath = join(
    directory,
    readdirSync(directory).find((name) => name.endsWith(".sock")),
  );
  const [response] = await once(
    request({ socketPath, path: "/api/daemon/reload", method: "POST", headers }).end(),
    "response",
  );
  expect([response.resume().statusCode, await readsIt()]).toEqual([500, true]);

  project.write({ "../home/settings.json": { permissions: { deny: ["read(./a.txt)"] } } });
  expect((await run("daemon", "reload")).code).toBe(0);
  expect([await readsIt(), model.requests.length]).toEqual([false, 4]);

  async function send(message) {
    const body = JSON.stringify({ messages: [message], tools: [{ function: { name: "mine" } }] });
    const init = { method: "POST", headers: { ...headers, "x-session-id": "s" }, body };
    return (await (await fetch(`${url}/v1/chat/completions`, init)).json()).choices?.[0].message;
  }
  const [call] = (await send({ role: "user", content: "go" })).tool_calls;
  await run("daemon", "reload");
  expect(await send({ role: "tool", tool_call_id: call.id, content: "late" })).toMatchObject({ content: "Thanks." });
});

test("a daemon whose project is removed stops", async () => {
  const { project, run } = await withDaemon();
  expect((await run("daemon", "start")).code).toBe(0);
  rmSync(project.cwd, { recursive: true });
  await expect.poll(() => processesOf(project)).toEqual([]);
});

test("a daemon that cannot start says why", async () => {
  const { run, model } = await withDaemon();
  expect(await run("daemon", "start", "--port", String(model.port))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("in use"),
  });
  expect((await run("daemon", "start", "--api-key", "secret")).stderr).toContain("--api-key-env");
});

test("service files keep odd words as text", async () => {
  const { project, json } = await withDaemon();
  const odd = ["--deny", 'bash(a "$b" 5% <&>)', "--port", "0"];
  const systemd = await json("daemon", "install-service", "--manager", "systemd", ...odd);
  const launchd = await json("daemon", "install-service", "--manager", "launchd", "--dry-run", ...odd);

  expect(project.read(systemd.file)).toContain(
    `"--foreground" "--deny=bash(a \\"$$b\\" 5%% <&>)" "--port=0" "--cwd=${project.cwd}"`,
  );
  expect([launchd.text.includes("5% &#60;&#38;&#62;)"), project.exists(launchd.file)]).toEqual([true, false]);
});
