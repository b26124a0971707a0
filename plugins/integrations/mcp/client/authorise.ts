// Gets a new grant with the SDK: discovery, registration and the exchange. Nothing is stored here.
import {
  auth,
  discoverOAuthServerInfo,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
} from "@modelcontextprotocol/sdk/client/auth.js";
import { createPrivateKeyJwtAuth } from "@modelcontextprotocol/sdk/client/auth-extensions.js";
import {
  OAuthMetadataSchema,
  type OAuthClientInformationMixed,
  type OAuthTokens,
} from "@modelcontextprotocol/sdk/shared/auth.js";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import { TenonError, type Scope } from "tenon/plugin-api";
import { isLoopback } from "tenon/plugin-api/kit/hosts";
import type { McpOAuth } from "tenon/plugin-api/mcp";
import type { Grant } from "../token-store.ts";
import type { Target } from "./contract.ts";
import { fetchThrough } from "tenon/plugin-api/kit/fetch";
import { hide } from "./values.ts";

/** What a server's `WWW-Authenticate` header says. */
export interface Challenge {
  readonly resourceMetadataUrl?: URL | undefined;
  readonly scope?: string | undefined;
}

export interface Browser {
  readonly redirectUrl: string;
  readonly state: string;
  /** Resolves to the code. */
  visit(url: URL, issuer: string | undefined): Promise<string>;
}

export const signInFailed = (reason: string): TenonError =>
  new TenonError(`The sign-in failed: ${reason.replace(/\.$/, "")}.`, { code: "mcp_sign_in_failed" });

function secure(address: string | URL): URL {
  const url = new URL(address);
  if (url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url.hostname))) return url;
  throw signInFailed(`${url.protocol}//${url.host} is neither HTTPS nor on this machine`);
}

export function secureFetch(scope: Scope, signal: AbortSignal): FetchLike {
  const fetch = fetchThrough(scope, signal);
  return async (url, init) => fetch(secure(url), init);
}

export const unionOf = (...scopes: (string | undefined)[]): string | undefined =>
  [...new Set(scopes.flatMap((scope) => scope?.split(" ") ?? []))].filter(Boolean).join(" ") || undefined;

export const expiryOf = ({ expires_in: seconds }: OAuthTokens): number | undefined =>
  seconds === undefined ? undefined : Date.now() + seconds * 1000;

export function jwtAuthOf({
  clientId = "",
  privateKey,
  signingAlgorithm: alg = "RS256",
}: McpOAuth): OAuthClientProvider["addClientAuthentication"] {
  return privateKey ? createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, privateKey, alg }) : undefined;
}

async function discover(
  { url = "", oauth }: Target["server"],
  { resourceMetadataUrl }: Challenge,
  fetchFn: FetchLike,
): Promise<OAuthDiscoveryState> {
  if (oauth?.authServerMetadataUrl) {
    const response = await fetchFn(oauth.authServerMetadataUrl);
    const { data } = OAuthMetadataSchema.safeParse(await response.json().catch(() => undefined));
    if (!data) throw signInFailed(`authServerMetadataUrl gave HTTP ${response.status} and no metadata`);
    return { authorizationServerUrl: data.issuer, authorizationServerMetadata: data };
  }
  const found = await discoverOAuthServerInfo(url, { resourceMetadataUrl, fetchFn });
  const issuer = found.authorizationServerMetadata?.issuer;
  // Servers with many tenants name an issuer with another path, so the origins are compared.
  if (issuer !== undefined && URL.parse(issuer)?.origin !== new URL(found.authorizationServerUrl).origin)
    throw signInFailed(`the metadata of ${found.authorizationServerUrl} names another issuer, ${issuer}`);
  return found;
}

/** Without a browser, the client signs in as itself. */
export async function authorise(
  { server }: Target,
  challenge: Challenge,
  scope: Scope,
  signal: AbortSignal,
  browser?: Browser,
): Promise<Grant> {
  const [{ url = "", oauth = {} }, fetchFn] = [server, secureFetch(scope, signal)];
  const discovery = await discover(server, challenge, fetchFn);
  const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata } = discovery;
  const wanted = challenge.scope ?? unionOf(discovery.resourceMetadata?.scopes_supported?.join(" "));
  const given = oauth.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret, issuer } : undefined;
  const got: { client?: OAuthClientInformationMixed; tokens?: OAuthTokens; verifier?: string; visit?: URL } = {
    client: given,
  };
  const provider: OAuthClientProvider = {
    redirectUrl: browser?.redirectUrl,
    clientMetadataUrl: oauth.clientMetadataUrl,
    clientMetadata: {
      client_name: oauth.clientName ?? "tenon",
      redirect_uris: browser ? [browser.redirectUrl] : [],
      grant_types: browser ? ["authorization_code", "refresh_token"] : ["client_credentials"],
      response_types: ["code"],
      ...(metadata?.token_endpoint_auth_methods_supported?.includes("none") !== false && {
        token_endpoint_auth_method: "none",
      }),
    },
    state: () => browser?.state ?? "",
    discoveryState: () => discovery,
    clientInformation: () => got.client,
    saveClientInformation: (client) => void (got.client = client),
    tokens: () => undefined,
    saveTokens: (tokens) => void (got.tokens = tokens),
    codeVerifier: () => got.verifier ?? "",
    saveCodeVerifier: (verifier) => void (got.verifier = verifier),
    redirectToAuthorization: (visit) => void (got.visit = secure(visit)),
    addClientAuthentication: jwtAuthOf(oauth),
    ...(!browser && {
      prepareTokenRequest: () =>
        new URLSearchParams({ grant_type: "client_credentials", ...(wanted && { scope: wanted }) }),
    }),
  };
  const options = { serverUrl: url, scope: wanted, fetchFn };
  await auth(provider, options);
  if (browser && got.visit)
    await auth(provider, { ...options, authorizationCode: await browser.visit(got.visit, metadata?.issuer) });
  const { tokens, client } = got;
  if (!tokens || !client) throw signInFailed("no token came back");
  await hide(scope, tokens.access_token, tokens.refresh_token, client.client_secret);
  // A secret that the entry gives stays where the user keeps it.
  const kept = given ? { client_id: client.client_id } : client;
  const resource = discovery.resourceMetadata?.resource;
  return { tokens, expiresAt: expiryOf(tokens), client: kept, issuer, metadata, resource, scope: wanted };
}
