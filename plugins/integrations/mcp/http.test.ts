import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";
import { launch, tenon } from "../../../fixtures/cli.ts";
import { fromScript, startHttpServer, withServers } from "../../../fixtures/mcp/servers.ts";
import { Project } from "../../../fixtures/project.ts";

async function scopeWith(entry, project = new Project()) {
  const app = await bootFixture({ project, files: withServers({ s: entry }), args: ["--allow", "mcp__*"] });
  return (await app.session()).scope;
}

async function signIn(project) {
  const { output, done } = launch(project, ["mcp", "login", "s"]);
  await expect.poll(() => output.stderr).toContain("/authorize?");
  await fetch(/^http\S+/m.exec(output.stderr)[0]);
  return done;
}

test("a lost session is opened again once, and a call that broke off is not repeated", async () => {
  const server = await startHttpServer();
  const scope = await scopeWith({ url: server.url });
  await fromScript(scope, "mcp__s__echo");

  server.session = "s2";
  const results = await Promise.all([1, 2].map(() => fromScript(scope, "mcp__s__echo")));
  const broken = await fromScript(scope, "mcp__s__die");

  expect(results.map(({ text }) => text)).toEqual(["echo {}", "echo {}"]);
  expect(broken.text).toMatch(/MCP server s: The connection broke[^]*not sent again/);
  expect(server.calls()).toHaveLength(4);
  expect(server.seen.filter(({ method }) => method === "initialize")).toHaveLength(2);
});

test("a stateless server gets its headers, and a closed stream for a cancellation", async () => {
  const inputSchema = { type: "object", properties: { place: { type: "string", "x-mcp-header": "Place" } } };
  const server = await startHttpServer({ revision: "2026-07-28", tools: [{ name: "find", inputSchema }] });
  const [scope, stop] = [await scopeWith({ url: server.url }), new AbortController()];

  await fromScript(scope, "mcp__s__find", { place: "é" });
  const slow = fromScript(scope, "mcp__s__slow", {}, stop.signal);
  await expect.poll(() => server.calls()).toHaveLength(2);
  stop.abort();

  expect(server.calls()[0].headers).toMatchObject({
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": "tools/call",
    "mcp-name": "find",
    "mcp-param-place": "=?base64?w6k=?=",
  });
  expect((await slow).isError).toBe(true);
  await expect.poll(() => server.calls()[1].closed).toBe(true);
});

test("a running session picks up a sign-in, renews it once when it expires, and loses it at logout", async () => {
  const [server, project] = [await startHttpServer({ oauth: true }), new Project()];
  const scope = await scopeWith({ url: server.url }, project);
  expect(await tenon(project, ["mcp", "list"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("tenon mcp login s"),
  });

  expect((await signIn(project)).code).toBe(0);
  expect((await fromScript(scope, "mcp__s__echo")).text).toBe("echo {}");
  server.access = "expired";
  const results = await Promise.all([1, 2, 3].map(() => fromScript(scope, "mcp__s__echo")));

  expect(results.map(({ isError }) => isError)).toEqual([false, false, false]);
  expect(server.grants).toEqual(["authorization_code", "refresh_token"]);
  expect(server.calls()).toHaveLength(4);
  expect(statSync(project.path("../home/mcp-auth.json")).mode & 0o077).toBe(0);
  await tenon(project, ["mcp", "logout", "s"]);
  expect((await fromScript(scope, "mcp__s__echo")).text).toContain("It needs a sign-in");
});

test("a proxy carries remote servers and not local ones, and a page of HTML makes a short error", async () => {
  const [server, hosts] = [await startHttpServer(), new Set()];
  const proxy = createServer((incoming, response) => {
    const { method, headers, url } = incoming;
    hosts.add(new URL(url).host);
    incoming.pipe(
      forward(server.origin + new URL(url).pathname, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  const servers = {
    far: { url: "http://mcp.invalid/mcp" },
    near: { url: server.url },
    wrong: { url: "http://mcp.invalid/x?key=hush" },
  };

  const { stdout } = await tenon(new Project(withServers(servers)), ["mcp", "list"], {
    env: { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}` },
  });

  expect(stdout).toMatch(/far: connected[^]*near: connected[^]*wrong: failed[^]*HTTP 404: Not here\n$/);
  expect(stdout).not.toContain("hush");
  expect([...hosts]).toEqual(["mcp.invalid"]);
});

test("a private certificate authority counts once it is named", async () => {
  const [server, project] = [await startHttpServer(), new Project()];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test";
  execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    cwd: project.cwd,
    stdio: "pipe",
  });
  const front = createTlsServer({ key: project.read("key"), cert: project.read("cert") }, server.listener);
  await once(front.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => front.close().closeAllConnections());
  project.write(withServers({ s: { url: `https://127.0.0.1:${front.address().port}/mcp` } }));

  expect((await tenon(project, ["mcp", "list"])).stdout).toMatch(/s: failed[^]*certificate/);
  expect((await tenon(project, ["mcp", "list"], { env: { NODE_EXTRA_CA_CERTS: project.path("cert") } })).code).toBe(0);
});
