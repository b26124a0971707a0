import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { Permissions } from "tenon/plugin-api/permissions";
import { EgressProxy } from "tenon/plugin-api/sandbox";
import { expect, onTestFinished, test, vi } from "vitest";
import { bootFixture } from "../../../fixtures/boot.ts";

// Every name leads to this test's own loopback servers.
const lookups = vi.hoisted(() => []);
vi.mock("node:dns/promises", () => ({
  lookup: async (name) => (lookups.push(name), [{ address: "127.0.0.1", family: 4 }]),
}));

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

async function setUp(allowed, env = {}) {
  const seen = [];
  const port = await listen(
    createServer((request, response) => {
      seen.push(request.headers);
      void text(request).then((body) => response.end(`${request.method} ${request.url} ${body}`));
    }),
  );
  const app = await bootFixture({ env });
  const scope = app.scope.child();
  const asked = [];
  scope.provide(Permissions, {
    request: async ({ effects: [{ host }] }) => (
      asked.push(host),
      allowed.includes(host) ? undefined : { reason: "Not allowed." }
    ),
  });
  const egress = await (await scope.load(EgressProxy)).listen(scope, { port: 0 });
  const curl = (...args) =>
    promisify(execFile)("curl", ["-sS", "-x", `http://127.0.0.1:${egress.port}`, ...args], {
      env: app.project.env,
    }).then(
      ({ stdout }) => stdout,
      ({ stderr }) => stderr,
    );
  lookups.length = 0;
  return { port, seen, asked, egress, curl, scope };
}

test.each([[[]], [["--proxytunnel"]]])("an allowed host is reached (curl %j)", async (flags) => {
  const { port, curl, egress } = await setUp(["pkg.test", "127.0.0.1"]);
  expect(await curl(...flags, "-d", "body", `http://PKG.test:${port}/a?b`)).toBe("POST /a?b body");
  expect(egress.takeRefusals()).toEqual([]);
});

test.each([[[]], [["--proxytunnel"]]])(
  "any other is refused before its name is looked up, and reported once (curl %j)",
  async (flags) => {
    const { port, curl, egress, seen } = await setUp([]);
    expect(await curl(...flags, `http://other.test:${port}/`)).toMatch(/403|did not connect/);
    await curl(...flags, `http://other.test:${port}/`);
    expect([seen, lookups]).toEqual([[], []]);
    expect(egress.takeRefusals()).toEqual(["The sandbox did not connect to other.test: Not allowed."]);
    expect(egress.takeRefusals()).toEqual([]);
  },
);

test("an allowed name that points at this machine needs that address allowed too", async () => {
  const { port, curl, asked, seen } = await setUp(["pkg.test"]);
  expect(await curl(`http://pkg.test:${port}/`)).toContain("did not connect to 127.0.0.1");
  expect([asked, seen]).toEqual([["pkg.test", "127.0.0.1"], []]);
});

test("a forwarded request carries the allowed Host, and no proxy password", async () => {
  const { port, curl, seen } = await setUp(["pkg.test", "127.0.0.1"]);
  await curl("-H", "Host: other.test", "--proxy-user", "a:b", `http://pkg.test:${port}/`);
  expect(seen[0].host).toBe(`pkg.test:${port}`);
  expect(seen[0]).not.toHaveProperty("proxy-authorization");
});

test("the user's own proxy is used, with its password", async () => {
  const logins = [];
  const upstream = createServer(
    ({ url, headers }, response) => (logins.push(headers["proxy-authorization"]), response.end(`forwarded ${url}`)),
  );
  upstream.on("connect", ({ url, headers }, client) => {
    logins.push(headers["proxy-authorization"]);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(Number(url.split(":")[1]), "127.0.0.1")).pipe(client);
  });
  const { port, curl } = await setUp(["pkg.test"], {
    HTTP_PROXY: `http://me:p%40ss@127.0.0.1:${await listen(upstream)}`,
  });

  expect(await curl(`http://pkg.test:${port}/x`)).toBe(`forwarded http://pkg.test:${port}/x`);
  expect(await curl("--proxytunnel", `http://pkg.test:${port}/y`)).toBe("GET /y ");
  expect([logins, lookups]).toEqual([Array(2).fill(`Basic ${btoa("me:p@ss")}`), []]);
});

test("it stops with its scope", async () => {
  const { port, curl, scope } = await setUp(["pkg.test", "127.0.0.1"]);
  await scope.dispose();
  expect(await curl(`http://pkg.test:${port}/`)).toMatch(/connect/i);
});
