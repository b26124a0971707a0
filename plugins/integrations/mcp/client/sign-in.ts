import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extractWWWAuthenticateParams } from "@modelcontextprotocol/sdk/client/auth.js";
import { messageOf, TenonError, UsageError } from "tenon/plugin-api";
import { awaitRedirect, offerBrowser, whyNoCode, type SignIn } from "tenon/plugin-api/kit/browser-sign-in";
import { oneLine } from "tenon/plugin-api/kit/text";
import { TokenStore, type Grant } from "../token-store.ts";
import { authorise, signInFailed, unionOf, type Challenge } from "./authorise.ts";
import type { Target } from "./contract.ts";
import { fetchThrough } from "tenon/plugin-api/kit/fetch";
import { hasOwnAuthorization } from "./oauth.ts";
import { filledIn } from "./values.ts";

const unsuited = (message: string): UsageError => new UsageError(message, { code: "mcp_no_sign_in" });

/** Asks without a token, to be told where to sign in. */
async function challengeOf({ server }: Target, { scope, signal }: SignIn): Promise<Challenge> {
  const headers = {
    ...server.headers,
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/list" });
  const init = server.type === "sse" ? { headers } : { method: "POST", headers, body };
  const response = await fetchThrough(scope, signal)(server.url ?? "", init);
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

async function withBrowser(target: Target, challenge: Challenge, flow: SignIn): Promise<Grant> {
  const { callbackUrl = "http://127.0.0.1/callback", callbackPort = 0 } = target.server.oauth ?? {};
  const redirect = URL.parse(callbackUrl);
  if (redirect?.protocol !== "http:" || !["127.0.0.1", "localhost", "[::1]"].includes(redirect.hostname))
    throw unsuited("oauth.callbackUrl must be an http address on 127.0.0.1, localhost or [::1].");
  const listener = createServer().listen(
    Number(redirect.port || callbackPort),
    redirect.hostname === "[::1]" ? "::1" : "127.0.0.1",
  );
  try {
    await once(listener, "listening");
    const isComplete = redirect.port !== "";
    redirect.port = String((listener.address() as AddressInfo).port);
    const state = randomBytes(16).toString("hex");
    async function visit({ href }: URL, issuer: string | undefined): Promise<string> {
      flow.say(`To sign in to ${target.name}, open:\n${href}`);
      offerBrowser(href, flow.scope);
      const answer = await awaitRedirect(listener, ({ searchParams }) => searchParams.get("state") === state, flow);
      if (issuer && answer.has("iss") && answer.get("iss") !== issuer)
        throw signInFailed("the answer came from another issuer");
      return answer.get("code") ?? Promise.reject(signInFailed(whyNoCode(answer)));
    }
    const browser = { redirectUrl: isComplete ? callbackUrl : redirect.href, state, visit };
    return await authorise(target, challenge, flow.scope, flow.signal, browser);
  } finally {
    listener.close().closeAllConnections();
  }
}

/** The old sign-in stays until a new one has succeeded. */
export async function signIn(given: Target, { scope, signal: outer, say }: SignIn, seconds: number): Promise<void> {
  if (!given.server.url) throw unsuited(`${given.name} is a local program, which has no sign-in.`);
  if (hasOwnAuthorization(given)) throw unsuited(`${given.name} has an Authorization header, so it uses no sign-in.`);
  const deadline = AbortSignal.timeout(Math.ceil(seconds * 1000));
  const flow = { scope, say, signal: AbortSignal.any([outer, deadline]) };
  try {
    const target = { ...given, server: await filledIn(given, scope, flow.signal) };
    const [store, { url = "", oauth }] = [new TokenStore(target.name, scope), target.server];
    const earlier = store.read(url)?.scope;
    const asked = await challengeOf(target, flow);
    const challenge = { ...asked, scope: unionOf(oauth?.scope ?? asked.scope, earlier) };
    const grant = await (oauth?.grant === "client_credentials"
      ? authorise(target, challenge, scope, flow.signal)
      : withBrowser(target, challenge, flow));
    await store.update(url, () => grant);
  } catch (error) {
    outer.throwIfAborted();
    if (deadline.aborted) throw signInFailed(`it was not done in ${seconds} s`);
    throw error instanceof TenonError ? error : signInFailed(oneLine(messageOf(error), 300));
  }
}
