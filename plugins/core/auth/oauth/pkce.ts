import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { Terminal } from "tenon/plugin-api/cli";
import { oneLine } from "tenon/plugin-api/kit/text";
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

/** Waits for the browser, or for its address to be pasted. A redirect that is not ours is turned away. */
async function codeFromRedirect(server: Server, isOurs: (url: URL) => boolean, flow: Flow): Promise<string> {
  const { scope, signal, say } = flow;
  const ours = (address = ""): URL | undefined => {
    const url = URL.canParse(address, "http://localhost") ? new URL(address, "http://localhost") : undefined;
    return url && isOurs(url) ? url : undefined;
  };
  say("If the browser is on another machine, paste the address that it ends on here.");
  const lines = createInterface({ input: scope.use(Terminal).stdin });
  let timer: NodeJS.Timeout | undefined;
  const { searchParams } = await new Promise<URL>((resolve, reject) => {
    timer = setTimeout(() => reject(signInFailed(`nothing came in ${WAIT_MINUTES} minutes`)), WAIT_MINUTES * 60_000);
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
    server.on("request", (request, response) => {
      const url = ours(request.url);
      response.writeHead(url ? 200 : 400, { "content-type": "text/plain; charset=utf-8" });
      response.end(url ? "You can close this tab and return to tenon." : "This is not the sign-in that tenon started.");
      if (url) response.once("close", () => resolve(url));
    });
    lines.on("line", (line) => {
      const url = ours(line.trim());
      if (url) resolve(url);
      else if (line.trim()) say("That address is not from this sign-in. Paste the whole of it.");
    });
  }).finally(() => {
    clearTimeout(timer);
    lines.close();
  });
  const code = searchParams.get("code");
  if (code) return code;
  const reason = searchParams.get("error_description") ?? searchParams.get("error") ?? "no code came back";
  throw signInFailed(oneLine(reason, 300));
}
