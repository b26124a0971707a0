import { proxyFor } from "tenon/plugin-api/kit/proxies";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { connect } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { privateCertificate } from "../fixtures/certificate.ts";
import { launch, tenon, TENON } from "../fixtures/cli.ts";
import { failWith, reply } from "../fixtures/model/script.ts";
import { startModel } from "../fixtures/model/server.ts";
import { Project } from "../fixtures/project.ts";

const HOST = "model.internal";

/** Every name is this machine, so nothing is looked up outside. */
const LOCAL_NAMES = `
  require("node:dns").lookup = (name, options, done) =>
    process.nextTick(() => (options.all ? done(null, [{ address: "127.0.0.1", family: 4 }]) : done(null, "127.0.0.1", 4)));
`;

/** On SIGUSR2, six minutes pass at once for every timer. undici counts time in ticks that it restarts. */
const FAST_CLOCK = `
  const real = setTimeout;
  const pending = new Map();
  let now = 0;
  globalThis.setTimeout = (callback, ms, ...args) => {
    const fire = () => (pending.delete(timer), callback(...args));
    const timer = real(fire, ms);
    const refresh = timer.refresh.bind(timer);
    timer.refresh = () => (pending.set(timer, { fire, due: now + ms }), refresh());
    return timer.refresh();
  };
  process.on("SIGUSR2", () => {
    for (const end = now + 360_000; now < end; now += 100) {
      for (const [timer, { fire, due }] of [...pending]) if (due <= now && !timer._destroyed) fire();
    }
    process.stderr.write("six minutes\\n");
  });
`;

function options(project, env = {}, preload = "") {
  project.write({ "../preload.cjs": LOCAL_NAMES + preload });
  return { env, command: [process.execPath, "--require", project.path("../preload.cjs"), TENON] };
}

const flags = (baseUrl, ...more) => [
  "--base-url",
  baseUrl,
  "--model",
  "m",
  "--set",
  "retry.maxRetries=0",
  ...more,
  "-p",
  "go",
];

/** A proxy that sends everything to the model's port, or answers it with `refusal`. */
async function startProxy(port, refusal) {
  const seen = [];
  const sockets = [];
  const note = ({ method, url, headers }) => seen.push({ line: `${method} ${url}`, headers });
  const server = createServer((incoming, response) => {
    note(incoming);
    if (refusal) return void response.writeHead(refusal).end();
    const { method, headers, url } = incoming;
    const onward = forward({ host: "127.0.0.1", port, method, headers, path: new URL(url).pathname }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => response.destroy()));
  }).on("connect", (incoming, socket) => {
    note(incoming);
    sockets.push(socket.on("error", () => {}));
    if (refusal) return void socket.end(`HTTP/1.1 ${refusal} No\r\n\r\n`);
    const onward = connect(port, "127.0.0.1").on("error", () => socket.destroy());
    sockets.push(onward);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    for (const socket of sockets) socket.destroy();
  });
  return { seen, address: `127.0.0.1:${server.address().port}` };
}

async function setUp({ secure = false, script = [reply("ok")], refusal = 0 } = {}) {
  const project = new Project();
  const model = await startModel(script, secure ? privateCertificate(project, HOST) : undefined);
  const proxy = await startProxy(model.port, refusal);
  const url = `${secure ? "https" : "http"}://${HOST}:${model.port}/v1`;
  const run = (env, args = flags(url)) => tenon(project, args, options(project, env));
  return { project, model, proxy, url, run };
}

const OK = { code: 0, stdout: "ok\n" };

describe("a proxy", () => {
  test.each(["HTTP_PROXY", "http_proxy", "ALL_PROXY"])("in %s forwards plain HTTP, with its password", async (name) => {
    const { proxy, url, run } = await setUp();

    expect(await run({ [name]: `http://me:p%40ss@${proxy.address}` })).toMatchObject(OK);
    expect(proxy.seen.filter(({ line }) => line.startsWith("POST"))).toMatchObject([
      { line: `POST ${url}/chat/completions`, headers: { "proxy-authorization": `Basic ${btoa("me:p@ss")}` } },
    ]);
  });

  test("in HTTPS_PROXY tunnels to a server with a private authority, and never sees the key", async () => {
    const { project, model, proxy, url, run } = await setUp({ secure: true });
    const env = { HTTPS_PROXY: proxy.address, SSL_CERT_FILE: project.path("ca.pem") };

    expect(await run(env, flags(url, "--api-key", "sk-private"))).toMatchObject(OK);
    expect(new Set(proxy.seen.map(({ line }) => line))).toEqual(new Set([`CONNECT ${HOST}:${model.port}`]));
    expect(JSON.stringify(proxy.seen)).not.toContain("sk-private");
  });

  test.each([HOST, ".internal", "other.internal, MODEL.internal", "*"])(
    "is passed by for NO_PROXY=%s",
    async (NO_PROXY) => {
      const { proxy, run } = await setUp();

      expect(await run({ HTTP_PROXY: proxy.address, NO_PROXY })).toMatchObject(OK);
      expect(proxy.seen).toEqual([]);
    },
  );

  test.each(["127.0.0.1", "localhost"])("is passed by for a model on %s", async (host) => {
    const { model, proxy, run } = await setUp();

    expect(await run({ HTTP_PROXY: proxy.address }, flags(`http://${host}:${model.port}`))).toMatchObject(OK);
    expect(proxy.seen).toEqual([]);
  });

  test.each([false, true])(
    "that wants another password is named, and the password is not (TLS: %s)",
    async (secure) => {
      const { proxy, run } = await setUp({ secure, refusal: 407 });

      const { code, stderr } = await run({ HTTP_PROXY: `http://me:hunter2@${proxy.address}` });

      expect(code).toBe(1);
      expect(stderr).toMatch(/407[^]*password/);
      expect(stderr).not.toContain("hunter2");
    },
  );

  test("does not cost each start the code cache", async () => {
    const { project, proxy, run } = await setUp({ script: [reply("ok"), reply("ok")] });
    const cacheStamp = () => execFileSync("ls", ["-i", `${project.home}/cache`], { encoding: "utf8" });
    await run({ HTTP_PROXY: proxy.address });
    const written = cacheStamp();

    expect(await run({ HTTP_PROXY: proxy.address })).toMatchObject(OK);
    expect(cacheStamp()).toBe(written);
  });

  test.each([200, 502])("that answers %i with a web page gives a short error without the key", async (status) => {
    const page = `<html><title>Blocked sk-private-key</title>${"<p>filler</p>".repeat(5000)}</html>`;
    const { proxy, url, run } = await setUp({ script: [failWith(status, page, { "content-type": "text/html" })] });

    const { code, stderr } = await run({ HTTP_PROXY: proxy.address }, flags(url, "--api-key", "sk-private-key"));

    expect(code).toBe(1);
    expect(stderr).toMatch(new RegExp(`${status}.*Blocked`));
    expect(stderr).not.toContain("sk-private-key");
    expect(stderr.length).toBeLessThan(400);
  });
});

describe("a private authority", () => {
  test.each(["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"])("is trusted through %s", async (name) => {
    const { project, run } = await setUp({ secure: true });

    expect(await run({ [name]: project.path("ca.pem") })).toMatchObject(OK);
  });

  test("is refused with a remedy, until httpCaFile names it", async () => {
    const { model, url, run } = await setUp({ secure: true });

    expect(await run({})).toMatchObject({ code: 1, stderr: expect.stringContaining("httpCaFile") });
    expect(model.requests).toEqual([]);
    expect(await run({}, flags(url, "--set", "httpCaFile=ca.pem"))).toMatchObject(OK);
  });
});

test.each(["", "/", "/v1", "/v1/", "/v1/chat/completions"])(
  "a base URL that ends in %j is joined once",
  async (end) => {
    const { model, run } = await setUp();

    expect(await run({}, flags(model.origin + end))).toMatchObject(OK);
    expect(model.requests[0].url).toBe("/v1/chat/completions");
  },
);

test.each(["direct", "forwarded", "tunnelled"])(
  "a local model may be silent for six minutes, before its headers and after (%s)",
  async (route) => {
    const { project, model, proxy } = await setUp({ secure: route === "tunnelled", script: [() => {}] });
    const url = model.baseUrl.replace("127.0.0.1", route === "direct" ? "127.0.0.1" : HOST);
    const env = { HTTP_PROXY: proxy.address, SSL_CERT_FILE: project.path("ca.pem") };
    const { child, output, done } = launch(
      project,
      flags(url, "--display", "ndjson"),
      options(project, env, FAST_CLOCK),
    );
    async function waitSixMinutes() {
      output.stderr = "";
      child.kill("SIGUSR2");
      await expect.poll(() => output.stderr).not.toBe("");
      expect(output.stderr).toBe("six minutes\n");
    }
    await expect.poll(() => model.requests).toHaveLength(1);
    const [request] = model.requests;
    const [start, text, ...rest] = request.events(reply("ok"));

    await waitSixMinutes();
    request.begin().write(start + text);
    await expect.poll(() => output.stderr).toContain("result/delta");
    await waitSixMinutes();
    request.response.end(rest.join(""));

    expect(await done).toMatchObject(OK);
  },
);

test.each([
  ["10.0.0.0/8", "10.1.2.3", true],
  ["a.internal, 192.168.0.0/16", "192.168.4.1:8080", true],
  ["fd00::/8", "[fd12::1]", true],
  ["fd12:0::1", "[fd12::1]", true],
  ["10.0.0.0/8", "11.0.0.1", false],
  ["10.0.0.0/8", "ten.internal", false],
  ["10.0.0.0/33", "10.0.0.0", false],
  ["::/0", "10.0.0.1", false],
])("with NO_PROXY=%s, %s goes direct: %s", (NO_PROXY, host, isDirect) => {
  const proxy = proxyFor(new URL(`http://${host}`), { get() {} }, { HTTP_PROXY: "proxy", NO_PROXY });

  expect(proxy).toBe(isDirect ? undefined : "http://proxy");
});
