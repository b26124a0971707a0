import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { awaitRedirect, whyNoCode } from "tenon/plugin-api/kit/browser-sign-in";
import type { Tokens } from "../store.ts";
import type { Flow } from "./flow.ts";
import { formOf, post, secureUrl, signInFailed, tokensOf } from "./server.ts";

const WAIT_MINUTES = 10;

export async function signInWithBrowser(authorizeUrl: string, flow: Flow): Promise<Tokens> {
  const { oauth, scope, signal } = flow;
  const url = secureUrl(authorizeUrl);
  const [verifier, state] = [randomBytes(32).toString("base64url"), randomBytes(16).toString("hex")];
  const method = { code_challenge_method: "S256" };
  const challenge = { ...method, code_challenge: createHash("sha256").update(verifier).digest("base64url") };
  const server = createServer().listen(0, "127.0.0.1");
  try {
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    const authorise = (fields: Parameters<typeof formOf>[0], isOurs: (url: URL) => boolean): Promise<string> => {
      for (const [name, value] of formOf({ ...fields, ...challenge })) url.searchParams.set(name, value);
      flow.visit(url);
      return codeFromRedirect(server, isOurs, flow);
    };

    if (oauth.exchange === "key") {
      // This variant has no `state` parameter, so the callback's path carries it.
      const path = `/callback/${state}`;
      const code = await authorise({ callback_url: `http://localhost:${port}${path}` }, (to) => to.pathname === path);
      const fields = { ...method, code, code_verifier: verifier };
      return tokensOf(await post(scope, oauth.tokenUrl, fields, { signal, asJson: true }), signInFailed, "key");
    }
    const client = { client_id: oauth.clientId, redirect_uri: `http://127.0.0.1:${port}/callback` };
    const code = await authorise(
      { ...client, response_type: "code", scope: oauth.scopes?.join(" "), state },
      (to) => to.searchParams.get("state") === state,
    );
    const fields = { ...client, grant_type: "authorization_code", code, code_verifier: verifier };
    return tokensOf(await post(scope, oauth.tokenUrl, fields, { signal }));
  } finally {
    server.close().closeAllConnections();
  }
}

async function codeFromRedirect(server: Server, isOurs: (url: URL) => boolean, flow: Flow): Promise<string> {
  const deadline = AbortSignal.timeout(WAIT_MINUTES * 60_000);
  const signal = AbortSignal.any([flow.signal, deadline]);
  const answer = await awaitRedirect(server, isOurs, { ...flow, signal }).catch((error: unknown) => {
    throw deadline.aborted ? signInFailed(`nothing came in ${WAIT_MINUTES} minutes`) : error;
  });
  const code = answer.get("code");
  if (code) return code;
  throw signInFailed(whyNoCode(answer));
}
