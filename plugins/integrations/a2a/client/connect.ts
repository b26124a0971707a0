import { AGENT_CARD_PATH, AgentCard } from "@a2a-js/sdk";
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
  type Client,
} from "@a2a-js/sdk/client";
import { codeOf, Host, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { fetchThrough } from "tenon/plugin-api/kit/fetch";
import { webUrl } from "tenon/plugin-api/kit/routes";
import { Redaction } from "tenon/plugin-api/redaction";
import type { RemoteAgent } from "../settings.ts";

const MAX_RESPONSE_MB = 64;
const CARD_TIMEOUT_MS = 30_000;
const legacyCompat = { enabled: true };

const failure = (message: string, remedy?: string, code = "a2a_failed"): TenonError =>
  new TenonError(message, { code, remedy });

function tokenOf({ tokenEnv }: RemoteAgent, scope: Scope): string | undefined {
  if (tokenEnv === undefined) return undefined;
  const token = scope.use(Host).env[tokenEnv]?.trim();
  if (!token)
    throw new UsageError(`${tokenEnv} is not set.`, { code: "missing_key", remedy: "Put the agent's token in it." });
  scope.use(Redaction).add(token);
  return token;
}

function bounded(response: Response): Response {
  let size = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > MAX_RESPONSE_MB * 2 ** 20) throw failure(`The agent's response is over ${MAX_RESPONSE_MB} MB.`);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(counter) ?? null, response);
}

/** Reaches one origin and no other, wherever a card or a redirect points. Only that origin was approved, and given a token. */
function fetchAt(origin: string, token: string | undefined, send: ReturnType<typeof fetchThrough>): typeof fetch {
  return async (input, init = {}) => {
    const url = new URL(input instanceof Request ? input.url : input);
    if (url.origin !== origin)
      throw failure(
        `The card of ${origin} points to ${url.origin}.`,
        "If you trust that address, use it as the agent's URL.",
      );
    const headers = new Headers(init.headers);
    if (token) headers.set("authorization", `Bearer ${token}`);
    const response = await send(url, { ...init, headers });
    const { status } = response;
    const isRedirect = status >= 300 && status < 400;
    const isMissing = status === 404 && (init.method ?? "GET") === "GET" && url.pathname.endsWith(".json");
    if (status !== 401 && status !== 403 && !isRedirect && !isMissing) return bounded(response);
    await response.body?.cancel();
    if (isMissing) throw failure(`There is no agent card at ${url.href}.`, "Check the URL.", "a2a_no_card");
    if (isRedirect)
      throw failure(
        `${url.href} redirects to ${response.headers.get("location")}.`,
        "Use the address that it leads to.",
      );
    throw failure(
      `${origin} refused the request (${status}).`,
      token ? "Check its token." : "Name the variable with its token: tokenEnv, or --token-env.",
    );
  };
}

/** Where a card may be: at the URL itself, under its path, or at the root. */
function cardUrls(url: URL): string[] {
  if (url.pathname.endsWith(".json")) return [url.href];
  const bases = new Set([url.pathname.replace(/\/$/, ""), ""]);
  return [
    ...[...bases].map((base) => `${url.origin}${base}/${AGENT_CARD_PATH}`),
    `${url.origin}/.well-known/agent.json`,
  ];
}

async function findCard([url = "", ...others]: readonly string[], fetchImpl: typeof fetch): Promise<AgentCard> {
  try {
    const card = await new DefaultAgentCardResolver({ fetchImpl, legacyCompat }).resolve(url, url);
    if (typeof card?.name === "string" && Array.isArray(card.supportedInterfaces))
      // The SDK hands on some cards as they came, without the fields that their type promises.
      return AgentCard.fromJSON(AgentCard.toJSON(card));
    throw new SyntaxError("It lacks a name or an address.");
  } catch (error) {
    if (error instanceof SyntaxError) throw failure(`${url} is not an agent card.`, "Check the URL.");
    if (codeOf(error) !== "a2a_no_card" || others.length === 0) throw error;
    return findCard(others, fetchImpl).catch((later: unknown) =>
      Promise.reject(codeOf(later) === "a2a_no_card" ? error : later),
    );
  }
}

export async function cardAt(agent: RemoteAgent, scope: Scope, signal: AbortSignal): Promise<AgentCard> {
  const url = webUrl(agent.url);
  const send = fetchThrough(scope, AbortSignal.any([signal, AbortSignal.timeout(CARD_TIMEOUT_MS)]));
  return findCard(cardUrls(url), fetchAt(url.origin, tokenOf(agent, scope), send));
}

/** `signal` ends only the search for the card. Each later call takes its own. */
export async function connect(agent: RemoteAgent, scope: Scope, signal: AbortSignal): Promise<Client> {
  const card = await cardAt(agent, scope, signal);
  const fetchImpl = fetchAt(webUrl(agent.url).origin, tokenOf(agent, scope), fetchThrough(scope));
  const transports = [JsonRpcTransportFactory, RestTransportFactory].map(
    (Factory) => new Factory({ fetchImpl, legacyCompat }),
  );
  const cardResolver = { resolve: async () => card };
  return new ClientFactory({ transports, cardResolver }).createFromAgentCard(card);
}
