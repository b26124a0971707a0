import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "tenon/plugin-api";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { Tokens } from "../store.ts";
import type { Flow } from "./flow.ts";
import { post, secureUrl, signInFailed, tokensOf } from "./server.ts";

const GRANT = "urn:ietf:params:oauth:grant-type:device_code";
/** RFC 8628's default interval, and its step for `slow_down`. */
const STEP_MS = 5000;

const millisecondsOr = (seconds: unknown, usual: number): number =>
  Number(seconds) > 0 ? Math.min(Number(seconds), 86_400) * 1000 : usual;

export async function signInWithDevice(deviceUrl: string, { oauth, scope, signal, say, visit }: Flow): Promise<Tokens> {
  const client = { client_id: oauth.clientId };
  const { body, refusal } = await post(scope, deviceUrl, { ...client, scope: oauth.scopes?.join(" ") }, { signal });
  const { device_code: deviceCode, user_code: userCode } = body;
  const address = body["verification_uri_complete"] ?? body["verification_uri"] ?? body["verification_url"];
  if (refusal) throw signInFailed(refusal);
  if (typeof deviceCode !== "string" || typeof userCode !== "string" || typeof address !== "string")
    throw signInFailed("the server's answer has no device code");
  visit(secureUrl(address));
  say(`Enter this code there: ${oneLine(userCode, 100)}`);

  const deadline = Date.now() + millisecondsOr(body["expires_in"], 15 * 60_000);
  const fields = { ...client, grant_type: GRANT, device_code: deviceCode };
  let interval = millisecondsOr(body["interval"], STEP_MS);
  while (Date.now() < deadline) {
    await sleep(interval, undefined, { signal });
    const answer = await post(scope, oauth.tokenUrl, fields, { signal }).catch((error: unknown) => {
      if (codeOf(error) !== "provider_transient") throw error;
    });
    const error = answer?.body["error"];
    if (error === "expired_token") break;
    if (error === "access_denied") throw signInFailed("access was denied");
    if (!answer) interval *= 2;
    else if (error === "slow_down") interval += STEP_MS;
    else if (error !== "authorization_pending") return tokensOf(answer);
  }
  throw signInFailed("the code expired before it was entered");
}
