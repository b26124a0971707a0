// WeChat's bot API, iLink. Tencent's own client is a plugin of another agent, and cannot be used as a library.
import { randomBytes } from "node:crypto";
import { defineSetting, Host, type Scope } from "tenon/plugin-api";
import { Http } from "tenon/plugin-api/http";
import { refusedCredentials } from "tenon/plugin-api/kit/channel-links";

export const WeChat = defineSetting<{ readonly apiUrl: string }>("wechat");

/** The release of Tencent's client whose protocol this follows, as text and as one byte for each part. */
const [PROTOCOL, PROTOCOL_NUMBER] = ["2.4.9", String(0x02_04_09)];
const STALE_TOKEN = -14;
/** The server usually ends a poll after 35 s. */
const [POLL_MS, TIMEOUT_MS] = [40_000, 50_000];
/** A string, or else a message's id, which has more digits than a number keeps. */
const LONG_ID = /("message_id"\s*:\s*)(\d+)|"(?:[^"\\]|\\.)*"/g;

export interface Endpoint {
  readonly scope: Scope;
  readonly signal: AbortSignal;
  readonly baseUrl: string;
  readonly token?: string | undefined;
}

/** A GET, unless there is a body. */
export async function call<T>({ scope, signal, baseUrl, token }: Endpoint, path: string, body?: object): Promise<T> {
  const base_info = { channel_version: PROTOCOL, bot_agent: `tenon/${scope.use(Host).version}` };
  const response = await scope.use(Http).request({
    url: `${baseUrl.replace(/\/$/, "")}/ilink/bot/${path}`,
    method: body ? "POST" : "GET",
    headers: {
      "content-type": "application/json",
      "iLink-App-Id": "bot",
      "iLink-App-ClientVersion": PROTOCOL_NUMBER,
      AuthorizationType: "ilink_bot_token",
      "X-WECHAT-UIN": btoa(String(randomBytes(4).readUInt32BE())),
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: body && JSON.stringify({ ...body, base_info }),
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
  });
  const text = await response.text();
  if (response.status !== 200) throw new Error(`WeChat answered ${path} with status ${response.status}.`);
  const answer: T & { ret?: number; errcode?: number; errmsg?: string } = JSON.parse(
    text.replace(LONG_ID, (all, key?: string, id?: string) => (key ? `${key}"${id}"` : all)),
  );
  if ([answer.ret, answer.errcode].includes(STALE_TOKEN))
    throw refusedCredentials("WeChat", "the sign-in has expired.");
  if (answer.ret || answer.errcode)
    throw new Error(`WeChat answered ${answer.ret || answer.errcode}: ${answer.errmsg}`);
  return answer;
}

/** A call that the server holds until it has news. If it holds on for too long, there is none. */
export async function poll<T>(endpoint: Endpoint, path: string, body?: object): Promise<Partial<T>> {
  const patience = AbortSignal.timeout(POLL_MS);
  const signal = AbortSignal.any([endpoint.signal, patience]);
  return call<T>({ ...endpoint, signal }, path, body).catch((error: unknown) => {
    if (patience.aborted) return {};
    throw error;
  });
}
