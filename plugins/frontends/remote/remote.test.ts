import { once } from "node:events";
import { readdirSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:tls";
import { renderUnicodeCompact } from "uqr";
import { expect, test } from "vitest";
import { openPage, PHONE } from "../../../fixtures/browser.ts";
import { withDaemon } from "../../../fixtures/daemon.ts";
import { reply } from "../../../fixtures/model/script.ts";
import { startSite } from "../../../fixtures/site.ts";

const stateFile = (project) => `../home/data/remote/${readdirSync(project.path("../home/data/remote"))[0]}/remote.json`;

test("a phone pairs over TLS with the certificate that was shown, outlasts a restart, and is revoked", async () => {
  const { project, modelArgs, run, json } = await withDaemon([reply("Hello, phone.")]);
  await run("daemon", "start", ...modelArgs);
  const { stdout } = await run("remote", "on", "--host", "127.0.0.1");
  const link = new URL(/https:\S+/.exec(stdout)[0]);
  expect(stdout).toContain(renderUnicodeCompact(link.href, { border: 2 }));
  const socket = connect({ host: link.hostname, port: +link.port, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  expect(stdout).toMatch(new RegExp(`self-signed[^]*${socket.getPeerCertificate().fingerprint256}`));
  socket.destroy();

  const phone = await openPage(link.href, { ...PHONE, ignoreHTTPSErrors: true, userAgent: "Linux; Android 16" });
  await phone.send("Hello.");
  await phone.shows("Hello, phone.");
  const token = await phone.page.evaluate(() => localStorage.getItem("tenon.token"));
  expect([token.length > 40, project.read(stateFile(project)).includes(token)]).toEqual([true, false]);

  await run("daemon", "restart");
  const { devices, listening, url } = await json("remote", "status");
  expect([devices, listening, url]).toMatchObject([[{ kind: "Android" }], true, link.origin]);
  await phone.page.reload();
  await phone.shows("Hello, phone.");

  await run("remote", "off", devices[0].id);
  await phone.shows("This browser has no access");
  await run("remote", "off");
  await expect(once(connect({ host: link.hostname, port: +link.port }), "secureConnect")).rejects.toThrow(
    "ECONNREFUSED",
  );
});

test("behind a tunnel, a code works once, for a short time, and only to pair", async () => {
  const { project, run, json } = await withDaemon();
  const codeOf = ({ link }) => new URL(link).searchParams.get("token");
  const first = await json("remote", "on", "--url", "https://tenon.example");
  /** As the tunnel would pass it on. */
  async function call(route, token) {
    const [method, path] = route.split(" ");
    const headers = { authorization: `Bearer ${token}`, host: "tenon.example", origin: "https://tenon.example" };
    const [response] = await once(
      request({ host: "127.0.0.1", port: first.port, method, path, headers }).end(),
      "response",
    );
    return { status: response.statusCode, text: (await response.toArray()).join("") };
  }
  expect(first).toMatchObject({ url: "https://tenon.example", transport: "tunnel" });
  expect((await call("GET /api/sessions", codeOf(first))).status).toBe(403);

  const attempts = await Promise.all([1, 2, 3].map(() => call("POST /api/pair", codeOf(first))));
  const paired = attempts.filter(({ status }) => status === 200);
  expect(paired).toHaveLength(1);
  const { token } = JSON.parse(paired[0].text);
  expect((await call("GET /api/sessions", token)).status).toBe(200);
  for (const route of ["POST /api/pair", "POST /api/remote", "POST /v1/chat/completions"])
    expect((await call(route, token)).status, `${route}`).toBe(403);

  const second = await json("remote", "on");
  const state = JSON.parse(project.read(stateFile(project)));
  project.write({ [stateFile(project)]: { ...state, code: { ...state.code, expiresAt: Date.now() } } });
  expect((await call("POST /api/pair", codeOf(second))).status).toBe(401);

  const taken = await run("remote", "on", "--port", `${(await startSite({})).port}`);
  expect([taken.code, taken.stderr]).toEqual([1, expect.stringContaining("in use")]);
  expect((await call("GET /api/sessions", token)).status).toBe(200);
  expect((await run("remote", "on", "--url", "http://tenon.example")).code).toBe(2);
  await run("daemon", "stop");
  expect((await run("remote", "status")).stdout).toMatch(/nothing listens[^]*tenon adds no encryption/);
});
