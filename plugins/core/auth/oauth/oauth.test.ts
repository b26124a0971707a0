import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { launch, tenon } from "../../../../fixtures/cli.ts";
import { reply } from "../../../../fixtures/model/script.ts";
import { startModel } from "../../../../fixtures/model/server.ts";
import { Project } from "../../../../fixtures/project.ts";

const AUTH = "../home/auth.json";

/** An authorisation server that verifies PKCE, and whose refresh tokens work once. */
class Authority {
  issued = 0;
  asked = new URLSearchParams();
  /** The errors with which it answers the next polls. */
  polls: string[] = [];
  polledAt: number[] = [];
  isDown = false;

  tokens() {
    const serial = ++this.issued;
    return { access_token: `access-7Hq2-${serial}`, refresh_token: `refresh-7Hq2-${serial}`, expires_in: 3600 };
  }

  /** Where it sends a browser that has opened `url`. */
  redirect(url: string): string {
    this.asked = new URL(url).searchParams;
    const back = new URL(this.asked.get("callback_url") ?? this.asked.get("redirect_uri"));
    back.searchParams.set("code", "the-code");
    if (this.asked.has("redirect_uri")) back.searchParams.set("state", this.asked.get("state"));
    return back.href;
  }

  answer(path: string, body: string, origin: string) {
    const sent = path === "/keys" ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
    const challenge = createHash("sha256")
      .update(sent.code_verifier ?? "")
      .digest("base64url");
    const isProven =
      sent.code === "the-code" &&
      challenge === this.asked.get("code_challenge") &&
      this.asked.get("code_challenge_method") === "S256";
    const refusal = { error: "invalid_grant", error_description: `Not ${sent.refresh_token}` };
    if (path === "/keys") return isProven && sent.code_challenge_method === "S256" ? { key: "!lasting-key" } : refusal;
    if (sent.client_id !== "tenon-test") return { error: "invalid_client" };
    if (path === "/device") return { device_code: "d1", user_code: "WXYZ", verification_uri: origin, interval: 0.01 };
    if (sent.grant_type === "authorization_code")
      return isProven && sent.redirect_uri === this.asked.get("redirect_uri") ? this.tokens() : refusal;
    if (sent.grant_type === "refresh_token")
      return sent.refresh_token === `refresh-7Hq2-${this.issued}` ? this.tokens() : refusal;
    if (!sent.grant_type.endsWith(":device_code") || sent.device_code !== "d1") return refusal;
    this.polledAt.push(Date.now());
    return this.polls.length > 0 ? { error: this.polls.shift() } : this.tokens();
  }
}

async function setUp({ exchange = "token", baseUrl = "http://127.0.0.1:1/v1" } = {}) {
  const authority = new Authority();
  async function respond(request, response) {
    const answer = authority.isDown ? {} : authority.answer(request.url, await text(request), origin);
    response.writeHead(authority.isDown ? 503 : answer.error ? 400 : 200).end(JSON.stringify(answer));
  }
  const server = createServer((request, response) => void respond(request, response)).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const tokenUrl = `${origin}/${exchange === "key" ? "keys" : "token"}`;
  const oauth = {
    tokenUrl,
    authorizeUrl: `${origin}/auth`,
    deviceUrl: `${origin}/device`,
    clientId: "tenon-test",
    exchange,
  };
  const project = new Project({
    "../home/models.json": { providers: { acme: { baseUrl, oauth, models: [{ id: "m1" }] } } },
  });
  const auth = (line: string) => tenon(project, ["auth", ...line.split(" ")]);

  async function startLogin() {
    const login = launch(project, ["auth", "login", "acme", "--no-browser"], { stdin: { open: true } });
    await expect.poll(() => login.output.stderr).toContain("paste");
    return { ...login, back: authority.redirect(/^http.*/m.exec(login.output.stderr)[0]) };
  }
  function storeToken(lifeMs: number, refresh = "refresh-7Hq2-0") {
    const token = { access: "access-7Hq2-0", refresh, expires: Date.now() + lifeMs };
    project.write({ [AUTH]: { acme: { type: "oauth", origin: new URL(baseUrl).origin, tokenUrl, ...token } } });
  }
  return { authority, project, auth, startLogin, storeToken };
}

test("PKCE signs in through the loopback redirect, and turns away another state", async () => {
  const { startLogin, auth } = await setUp();
  const { back, done } = await startLogin();

  expect((await fetch(back.replace("state=", "state=x"))).status).toBe(400);
  expect((await fetch(back)).status).toBe(200);

  expect((await done).code).toBe(0);
  expect((await auth("print-bearer-token --provider acme")).stdout).toBe("access-7Hq2-1\n");
  expect((await auth("logout acme")).code).toBe(0);
  expect((await auth("check --provider acme")).code).toBe(1);
});

test("a pasted address works, and a key from the server is never run as a command", async () => {
  const { startLogin, auth } = await setUp({ exchange: "key" });
  const { back, child, done } = await startLogin();

  child.stdin.write(`http://localhost/callback?code=other\n${back}\r\n`);

  expect(await done).toMatchObject({ code: 0, stderr: expect.stringContaining("not from this sign-in") });
  expect((await auth("print-api-key --provider acme")).stdout).toBe("!lasting-key\n");
});

test("a code that was issued for another challenge stores nothing", async () => {
  const { startLogin, authority, project } = await setUp();
  const { back, done } = await startLogin();
  authority.asked.set("code_challenge", "another");

  await fetch(back);

  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining("invalid_grant") });
  expect(project.exists(AUTH)).toBe(false);
});

test("a device code is polled for, more slowly when the server asks", async () => {
  const { auth, authority } = await setUp();
  authority.polls = ["authorization_pending", "slow_down"];

  expect(await auth("login acme --device")).toMatchObject({ code: 0, stderr: expect.stringContaining("WXYZ") });
  expect(authority.polledAt[2] - authority.polledAt[1]).toBeGreaterThan(4900);
});

test.each([
  ["access_denied", "access was denied"],
  ["expired_token", "the code expired"],
])("a device sign-in ends on %s", async (error, message) => {
  const { auth, authority } = await setUp();
  authority.polls = ["authorization_pending", error];
  expect(await auth("login acme --device")).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test("several processes refresh once, and keep the rotated token", async () => {
  const { auth, authority, storeToken } = await setUp();
  storeToken(-1);
  expect((await auth("check --provider acme --no-refresh")).stdout).toBe("not_ready\n");

  const runs = await Promise.all([1, 2, 3].map(() => auth("print-bearer-token --provider acme")));

  expect(runs.map(({ stdout }) => stdout)).toEqual(Array(3).fill("access-7Hq2-1\n"));
  expect((await auth("print-bearer-token --provider acme --min-expiry 2h")).code).toBe(1);
  expect(authority.issued).toBe(2);
});

test("a run refreshes a token before it expires, and keeps both out of its trace", async () => {
  const model = await startModel([reply("ok")]);
  const { project, storeToken } = await setUp({ baseUrl: model.baseUrl });
  storeToken(50_000);

  const { stderr } = await tenon(project, ["--model", "acme/m1", "--trace", "-p", "go"]);

  expect(model.requests[0].headers.authorization).toBe("Bearer access-7Hq2-1");
  expect(project.read(/tracing to (.*)/.exec(stderr)[1])).not.toContain("7Hq2");
});

test("a refused refresh is an account error, an outage is transient, and neither loses the sign-in", async () => {
  const { auth, authority, project, storeToken } = await setUp();
  const check = async () => JSON.parse((await auth("check --provider acme --json")).stdout);
  storeToken(-1, "revoked-7Hq2");
  const before = project.read(AUTH);

  expect(await check()).toMatchObject({
    reason: "provider_account",
    message: expect.stringMatching(/Not \*{3}[^]*auth login acme/),
  });
  authority.isDown = true;
  expect((await check()).reason).toBe("provider_transient");
  expect(project.read(AUTH)).toBe(before);
  storeToken(50_000);
  expect((await check()).status).toBe("ready");
});
