// Puts the stored token on each request, and renews it. It never opens a browser.
import { extractWWWAuthenticateParams, refreshAuthorization } from "@modelcontextprotocol/sdk/client/auth.js";
import { OAuthError, ServerError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import { TenonError, type Scope } from "tenon/plugin-api";
import { TokenStore, type Grant } from "../token-store.ts";
import { authorise, expiryOf, jwtAuthOf, secureFetch, unionOf, type Challenge } from "./authorise.ts";
import type { Target } from "./contract.ts";
import { hide } from "./values.ts";

const EARLY_MS = 10_000;
const RENEWAL_MS = 20_000;

export const hasOwnAuthorization = ({ server }: Target): boolean =>
  Object.keys(server.headers ?? {}).some((name) => name.toLowerCase() === "authorization");

const signInNeeded = (why: string, { name }: Target): TenonError =>
  new TenonError(why, { code: "mcp_sign_in", remedy: `Run \`tenon mcp login ${name}\`, or \`/mcp ${name} login\`.` });

/** Nothing if only the user can get another token. */
async function successorOf(
  grant: Grant | undefined,
  challenge: Challenge,
  target: Target,
  scope: Scope,
): Promise<Grant | undefined> {
  const [{ oauth = {} }, signal] = [target.server, AbortSignal.timeout(RENEWAL_MS)];
  if (oauth.grant === "client_credentials")
    return authorise(target, { ...challenge, scope: oauth.scope ?? challenge.scope ?? grant?.scope }, scope, signal);
  if (!grant?.tokens.refresh_token) return undefined;
  const isGiven = oauth.clientSecret && grant.client.client_id === oauth.clientId;
  try {
    const tokens = await refreshAuthorization(grant.issuer, {
      metadata: grant.metadata,
      clientInformation: isGiven ? { ...grant.client, client_secret: oauth.clientSecret } : grant.client,
      refreshToken: grant.tokens.refresh_token,
      resource: grant.resource,
      addClientAuthentication: jwtAuthOf(oauth),
      fetchFn: secureFetch(scope, signal),
    });
    return { ...grant, tokens, expiresAt: expiryOf(tokens) };
  } catch (error) {
    if (error instanceof OAuthError && !(error instanceof ServerError)) return undefined;
    throw error;
  }
}

export function authorised(fetch: FetchLike, target: Target, scope: Scope): FetchLike {
  if (hasOwnAuthorization(target)) return fetch;
  const [store, { url = "", oauth }] = [new TokenStore(target.name, scope), target.server];

  /** Whoever comes second finds a new token in the store, and takes that. */
  async function renew(stale: Grant | undefined, challenge: Challenge): Promise<Grant | undefined> {
    if (!stale && oauth?.grant !== "client_credentials") return store.read(url);
    let fresh: Grant | undefined;
    await store.update(url, async (stored) => {
      const isStale = stored?.tokens.access_token === stale?.tokens.access_token;
      fresh = isStale ? await successorOf(stored, challenge, target, scope) : stored;
      return fresh ?? stored;
    });
    return fresh;
  }

  async function send(
    address: string | URL,
    init: RequestInit | undefined,
    grant: Grant | undefined,
  ): Promise<Response> {
    const headers = new Headers(init?.headers);
    await hide(scope, grant?.tokens.access_token, grant?.tokens.refresh_token);
    if (grant) headers.set("authorization", `Bearer ${grant.tokens.access_token}`);
    return fetch(address, { ...init, headers });
  }

  return async (address, init) => {
    const stored = store.read(url);
    const hasExpired = (stored?.expiresAt ?? Infinity) < Date.now() + EARLY_MS;
    let response = await send(address, init, (hasExpired && (await renew(stored, {}))) || stored);
    const fresh =
      response.status === 401 && !hasExpired && (await renew(stored, extractWWWAuthenticateParams(response)));
    if (fresh) {
      await response.body?.cancel();
      response = await send(address, init, fresh);
    }
    const { error, scope: demanded } = extractWWWAuthenticateParams(response);
    const lacksScope = response.status === 403 && error === "insufficient_scope";
    if (response.status !== 401 && !lacksScope) return response;
    await response.body?.cancel();
    if (!lacksScope) throw signInNeeded(stored ? "Its sign-in is no longer valid." : "It needs a sign-in.", target);
    await store.update(url, (grant) => grant && { ...grant, scope: unionOf(grant.scope, demanded) });
    throw signInNeeded(`It wants more access than the sign-in gave${demanded ? ` (${demanded})` : ""}.`, target);
  };
}
