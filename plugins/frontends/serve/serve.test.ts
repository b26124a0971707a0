import { once } from "node:events";
import { statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { readBuiltins } from "../../../cli/build/source-tree.ts";
import { declaredEntries } from "../../../kernel/declarations.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { launchGateway } from "../../../fixtures/gateway.ts";
import { logOf, pluginFiles } from "../../../fixtures/plugin-files.ts";
import { Project } from "../../../fixtures/project.ts";
import { launchServer, SERVE_TOKEN } from "../../../fixtures/serve.ts";

const GUEST = "a-guest-token-0123456789";
const sample = () =>
  new Project({
    guest: "",
    ...pluginFiles(
      "sample",
      {
        contributes: {
          routes: {
            "GET /p": { page: true },
            "POST /echo/:name": { maxBodyBytes: 100 },
            "GET /flood": {},
            "GET /open": {},
          },
          socketRoutes: ["/socket"],
          tokenIssuers: ["guest"],
        },
      },
      `const { Routes, SocketRoutes, TokenIssuers } = await import("tenon/plugin-api/serve");
      const { EventStream, readJson } = await import("tenon/plugin-api/kit/http-routes");
      const { existsSync } = await import("node:fs");
      ctx.contribute(Routes, "GET /p", { handle: () => new Response("page") });
      ctx.contribute(Routes, "POST /echo/:name", {
        handle: async (request, { params, scope, caller }) =>
          Response.json([params.name, caller.name, await readJson(request, { type: "object" }, scope)]),
      });
      ctx.contribute(Routes, "GET /open", { handle: (_, { signal }) => new EventStream(signal).response });
      ctx.contribute(Routes, "GET /flood", {
        handle(_, { signal }) {
          const stream = new EventStream(signal);
          const timer = setInterval(() => stream.send("x".repeat(2 ** 20)), 1);
          stream.ended.addEventListener("abort", () => (clearInterval(timer), log("cut off")));
          return stream.response;
        },
      });
      ctx.contribute(SocketRoutes, "/socket", (socket) => socket.onMessage((text) => socket.send(text + "!")));
      ctx.contribute(TokenIssuers, "guest", (token) =>
        token === "${GUEST}" && existsSync(cwd + "/guest") ? { name: "guest", routes: ["GET /open", "GET /p"] } : undefined);`,
    ),
  });

const bearer = (token) => ({ authorization: `Bearer ${token}` });

/** Unlike fetch, this sends any Host and Upgrade. */
function statusOf(url, method, headers) {
  return new Promise((resolve, reject) => {
    request(url, { method, headers }, (response) => resolve(response.resume().statusCode))
      .on("upgrade", (response, socket) => (socket.destroy(), resolve(response.statusCode)))
      .on("error", reject)
      .end();
  });
}

const UPGRADE = {
  connection: "upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
};

async function declared(point) {
  return (await readBuiltins()).flatMap(({ manifest }) => declaredEntries(manifest, point));
}

/** A name without a method is a socket's. */
async function expectGuarded(url, token, names) {
  for (const name of [...names, "GET /nowhere"]) {
    const [method, pattern, extra] = name.includes(" ") ? [...name.split(" "), {}] : ["GET", name, UPGRADE];
    const address = url + pattern.replace(/:\w+(\{.*?\})?|\*/g, "x");
    const status = (headers, query = "") => statusOf(address + query, method, { ...extra, ...headers });
    expect([
      pattern,
      await status({}),
      await status(bearer(`${token}x`)),
      await status({ "sec-websocket-protocol": "tenon, token.wrong", cookie: "tenon-page=1" }, "?token=wrong"),
      await status({ ...bearer(token), host: "rebound.test" }),
      await status({ ...bearer(token), origin: "http://127.0.0.1:1" }),
      await status({ ...bearer(token), origin: "null" }),
    ]).toEqual([pattern, 401, 401, 401, 403, 403, 403]);
  }
}

test("every route and socket refuses a missing or wrong token, a foreign Host and a foreign Origin", async () => {
  const { url, token } = await launchServer(sample());
  const names = [...(await declared("routes")), ...(await declared("socketRoutes"))].map(([name]) => name);
  expect(names).toContain("POST /v1/chat/completions");

  await expectGuarded(url, token, [...names, "GET /p", "/socket"]);
  expect(await statusOf(`${url}/p`, "GET", { ...bearer(token), origin: url })).toBe(200);
  expect(await statusOf(`${url}/socket`, "GET", { ...bearer(token), ...UPGRADE })).toBe(101);
});

test("so does every route on a channel's own port, which serves no other", async () => {
  const channels = (await declared("channels")).filter(([, data]) => data.routes);
  const settings = [
    `gateway.channels=${JSON.stringify(channels.map(([name]) => name))}`,
    "webchat.port=0",
    "webhooks.port=0",
  ];
  const { output } = await launchGateway(new Project(), [], {
    args: settings.flatMap((setting) => ["--set", setting]),
    env: { TENON_SERVE_TOKEN: SERVE_TOKEN, TENON_HOOKS_TOKEN: GUEST },
  });
  expect(channels.flatMap(([, { routes }]) => routes)).toEqual(
    expect.arrayContaining(["/chat/socket", "POST /hooks/agent"]),
  );

  for (const [name, { routes }] of channels) {
    const address = () => new RegExp(`${name}: Ready: (http://[^/]+)`).exec(output.stderr)?.[1];
    await expect.poll(address).toBeDefined();
    await expectGuarded(address(), SERVE_TOKEN, routes);
    expect(await statusOf(`${address()}/api/sessions`, "GET", bearer(SERVE_TOKEN))).toBe(404);
  }
});

test("a page opens to the query and then to a cookie, and neither opens anything else", async () => {
  const { url, token } = await launchServer(sample());
  const page = await fetch(`${url}/p?token=${token}`);
  const cookie = page.headers.get("set-cookie").split(";")[0];

  expect([await page.text(), cookie.includes(token)]).toEqual(["page", false]);
  expect(page.headers.get("content-security-policy")).toContain("default-src 'none'");
  expect((await fetch(`${url}/p`, { headers: { cookie } })).status).toBe(200);
  expect((await fetch(`${url}/open?token=${token}`, { headers: { cookie } })).status).toBe(401);
});

test("bodies and rates are limited, and bad JSON is explained", async () => {
  const { url, token, call } = await launchServer(sample(), [], ["--set", "serve.requestsPerMinute=5"]);
  const post = (body, more) => fetch(`${url}/echo/a`, { method: "POST", headers: bearer(token), body, ...more });
  for (let count = 0; count < 6; count++) await fetch(`${url}/p`);

  expect(await (await call("POST /echo/a%20b", { n: 1 })).json()).toEqual(["a b", "owner", { n: 1 }]);
  expect((await (await post("{")).json()).error.code).toBe("bad_json");
  expect((await post("x".repeat(101))).status).toBe(413);
  expect((await post(new Blob(["x".repeat(101)]).stream(), { duplex: "half" })).status).toBe(413);
  expect((await post(new Blob(["{}"]).stream(), { duplex: "half" })).status).toBe(200);
  expect((await post("{}")).status).toBe(429);
});

test("a plugin's token opens only its routes, and its stream ends when it is revoked", async () => {
  const project = sample();
  const { call } = await launchServer(project);
  expect((await call("POST /echo/a", {}, bearer(GUEST))).status).toBe(403);
  const stream = await call("GET /open", undefined, bearer(GUEST));
  project.git("clean", "-fq", "guest");

  await expect(stream.text()).rejects.toThrow("terminated");
  expect((await call("GET /open", undefined, bearer(GUEST))).status).toBe(401);
});

test("a client that stops reading is cut off, and others are served", async () => {
  const project = sample();
  const { url, token, call } = await launchServer(project);
  const [response] = await once(request(`${url}/flood`, { headers: bearer(token) }).end(), "response");
  response.pause().on("error", () => {});

  await expect.poll(() => logOf(project)).toEqual(["cut off"]);
  expect((await call("GET /p")).status).toBe(200);
});

test("a socket takes its token as a subprotocol, and SIGTERM ends the server with it open", async () => {
  const { url, token, child, done } = await launchServer(sample());
  const socket = new WebSocket(`${url}/socket`, ["tenon", `token.${token}`]);
  await once(socket, "open");
  socket.send("hello");

  expect([String((await once(socket, "message"))[0]), socket.protocol]).toEqual(["hello!", "tenon"]);
  child.kill("SIGTERM");
  expect(await done).toMatchObject({ code: 143, stderr: "" });
});

test("the token is made once, kept private, and can be rotated under a running server", async () => {
  const project = sample();
  const { url, output, call } = await launchServer(project, [], [], { env: { TENON_SERVE_TOKEN: "" } });
  const token = (await tenon(project, ["serve", "token"])).stdout.trim();
  expect([url.startsWith("http://127.0.0.1:"), output.stdout.includes(`?token=${token}\n`)]).toEqual([true, true]);
  expect(statSync(join(project.home, "serve-token")).mode & 0o777).toBe(0o600);

  const next = (await tenon(project, ["serve", "token", "--rotate"])).stdout.trim();
  await expect.poll(async () => (await call("GET /p", undefined, bearer(token))).status).toBe(401);
  expect((await call("GET /p", undefined, bearer(next))).status).toBe(200);
});

test("a weak token and a port in use are explained", async () => {
  const project = new Project();
  const weak = await tenon(project, ["serve", "--port", "0"], { env: { TENON_SERVE_TOKEN: "short" } });
  expect(weak).toMatchObject({ code: 2, stderr: expect.stringContaining("at least 16") });
  const { url } = await launchServer(project);
  const second = await tenon(project, ["serve", "--port", new URL(url).port]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("in use") });
});
