// What chat channels share.
import { addAbortListener } from "node:events";
import { Channels, type ChannelLink } from "../channels.ts";
import { codeOf, messageOf, UsageError } from "../errors.ts";
import { Host } from "../host.ts";
import { Server } from "../serve.ts";
import { Settings } from "../settings.ts";
import { trustedAuthorities } from "./authorities.ts";
import { proxyFor } from "./proxies.ts";

/** Resolves when the link ends. `start` may end it sooner, by rejecting or with the function that it is given. */
export function whileLinked(
  { signal }: ChannelLink,
  start: (fail: (error: unknown) => void) => Promise<unknown> = async () => {},
): Promise<void> {
  return new Promise((resolve, reject) => {
    addAbortListener(signal, () => resolve());
    start(reject).catch(reject);
  });
}

/** Trying again would not help, so this stops the channel. */
export function refusedCredentials(service: string, cause: unknown): UsageError {
  return new UsageError(`${service} refused the bot's credentials: ${messageOf(cause)}`, {
    code: "bad_credentials",
    remedy: "Correct the variable, or run `tenon onboard channel`.",
    cause,
  });
}

/** Serves the `routes` that the channel declares, and no others, on a port of their own. Resolves to the URL. */
export async function listenFor(
  { scope }: ChannelLink,
  channel: string,
  port: { readonly number: number; readonly setting: string },
): Promise<string> {
  const routes = scope.list(Channels).get(channel)?.data.routes ?? [];
  const server = await scope.load(Server);
  try {
    return (await server.listen(scope, { port: port.number, offers: (route) => routes.includes(route) })).url;
  } catch (cause) {
    if (codeOf(cause) !== "address_in_use") throw cause;
    throw new UsageError(messageOf(cause), { code: "address_in_use", remedy: `Change ${port.setting}.`, cause });
  }
}

/** The user's proxy and authorities, for a WebSocket that an SDK opens to the service at `apiUrl`. */
export function wayTo({ scope }: ChannelLink, apiUrl: string): { proxy: string | undefined; tls: { ca?: string[] } } {
  const [settings, { env }] = [scope.use(Settings), scope.use(Host)];
  return { proxy: proxyFor(new URL(apiUrl), settings, env), tls: trustedAuthorities(settings, env) };
}

/** What an errand replies when it has nothing to tell. */
export const QUIET = "HEARTBEAT_OK";

/** Models like to add emphasis, or a full stop. */
export const isQuiet = (reply: string): boolean => /^[\s*`]*(?:HEARTBEAT_OK[\s*`.!]*)?$/.test(reply);
