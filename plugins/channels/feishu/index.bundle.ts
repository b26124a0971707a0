// The SDK's long connection, so no public address is needed.
import { Agent } from "node:https";
import {
  Client,
  EventDispatcher,
  LoggerLevel,
  WSClient,
  type EventHandles,
  type HttpInstance,
  type HttpRequestOptions,
} from "@larksuiteoapi/node-sdk";
import { HttpsProxyAgent } from "https-proxy-agent";
import { definePlugin, defineSetting, Host, messageOf, Settings } from "tenon/plugin-api";
import { Channels, type ChannelLink, type ChannelMessage, type Outlet } from "tenon/plugin-api/channels";
import { refusedCredentials, wayTo, whileLinked } from "tenon/plugin-api/kit/channel-links";
import { fetchThrough } from "tenon/plugin-api/kit/fetch";

const Feishu = defineSetting<{ readonly apiUrl: string }>("feishu");

const GUIDE = `At https://open.feishu.cn/app, make a custom app with the bot feature. For Lark, first set feishu.apiUrl to https://open.larksuite.com.
Give it im:message:send_as_bot, im:message.p2p_msg:readonly and im:message.group_at_msg:readonly.
Once tenon is connected, subscribe to im.message.receive_v1 by persistent connection, and publish the app.`;

const TIMEOUT_MS = 30_000;
/** How the SDK words a wrong id or secret. */
const BAD_APP = /tenant_access_token, code: 100(03|14|15)\b/;

type Received = Parameters<NonNullable<EventHandles["im.message.receive_v1"]>>[0];

/** Feishu has no switch for mentions or previews, so neither a tag nor a link is left whole. */
const escape = (text: string): string => text.replace(/<(?=at\b)/gi, "< ").replace(/(?<=https?):(?=\/\/)/gi, "[:]");

/** A `text` message, or a `post`, which is what Feishu makes of a text with a list or any formatting. */
interface Content {
  readonly text?: string;
  readonly content?: unknown;
}

function textIn({ text = "", content }: Content): string {
  if (!Array.isArray(content)) return text;
  const lines: readonly (readonly { text?: string; user_id?: string }[])[] = content;
  return lines.map((parts) => parts.map((part) => part.text ?? part.user_id ?? "").join("")).join("\n");
}

function read({ sender, message }: Received, botId: string): ChannelMessage | undefined {
  const { message_id: id, chat_id: conversation, mentions = [] } = message;
  const [from, isGroup] = [sender.sender_id?.open_id, message.chat_type !== "p2p"];
  if (!from || sender.sender_type !== "user") return undefined;
  if (isGroup && !mentions.some((mention) => mention.id.open_id === botId)) return undefined;
  const text = textIn(JSON.parse(message.content)).replace(/@_user_\d+/g, (key) => {
    const mention = mentions.find((one) => one.key === key);
    return mention?.id.open_id === botId ? "" : `@${mention?.name ?? key.slice(1)}`;
  });
  return { id, conversation, sender: from, group: isGroup ? conversation : undefined, text };
}

/** The two methods that the SDK calls here. A refusal comes as a `code` in the body, whatever the status. */
function httpOf({ scope, signal }: ChannelLink): HttpInstance {
  async function request({ url = "", method = "GET", headers, data }: HttpRequestOptions<unknown>): Promise<unknown> {
    const response = await fetchThrough(scope, signal)(url, {
      method: method.toUpperCase(),
      headers: { ...headers, "content-type": "application/json" },
      body: JSON.stringify(data),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return response.json().catch((cause: unknown) => {
      throw new Error(`Feishu answered ${response.status}, with no JSON.`, { cause });
    });
  }
  return { request, post: (url, data) => request({ url, method: "POST", data }) } as HttpInstance;
}

function agentFor(link: ChannelLink, apiUrl: string): Agent | HttpsProxyAgent<string> | undefined {
  const { proxy, tls } = wayTo(link, apiUrl);
  // The constructor's options are for the way to the proxy, and `options` for the way through it.
  if (proxy) return Object.assign(new HttpsProxyAgent(proxy, tls), { options: tls });
  return tls.ca && new Agent(tls);
}

async function call<T>(client: Client, method: string, url: string, data?: object): Promise<T> {
  const answer = await client.request<T & { code: number; msg: string }>({ method, url, data });
  if (answer.code === 0) return answer;
  throw new Error(`Feishu answered ${answer.code}: ${answer.msg}`);
}

/** A `text` message would be read as markup. The text of a post is not. */
const outletOf = (client: Client, label: string): Outlet => ({
  label,
  maxLength: 4000,
  escape,
  send: (chat, text) =>
    call(client, "POST", "/open-apis/im/v1/messages?receive_id_type=chat_id", {
      receive_id: chat,
      msg_type: "post",
      content: JSON.stringify({ zh_cn: { content: [[{ tag: "text", text }]] } }),
    }),
});

async function connect(link: ChannelLink, fail: (error: unknown) => void): Promise<void> {
  const { scope, credentials } = link;
  const { TENON_FEISHU_APP_ID: appId = "", TENON_FEISHU_APP_SECRET: appSecret } = credentials;
  // The SDK would wait for ever with such an id.
  if (!/^cli_[\da-f]{16}$/i.test(appId))
    throw refusedCredentials("Feishu", "an App ID is cli_ and 16 hexadecimal digits.");
  const note = (part: unknown): void => scope.use(Host).debug(`feishu: ${String(part)}`);
  const logger = { error: note, warn: note, info: note, debug: note, trace: note };
  const options = {
    appId,
    appSecret,
    domain: scope.use(Settings).get(Feishu).apiUrl,
    httpInstance: httpOf(link),
    logger,
    loggerLevel: LoggerLevel.warn,
  };
  const client = new Client(options);
  const { bot } = await call<{ bot: { open_id: string; app_name: string } }>(client, "GET", "/open-apis/bot/v3/info");
  link.signal.throwIfAborted();
  const socket = new WSClient({
    ...options,
    agent: agentFor(link, options.domain),
    handshakeTimeoutMs: TIMEOUT_MS,
    wsConfig: { pingTimeout: TIMEOUT_MS / 1000 },
    onReady: () => link.ready(outletOf(client, bot.app_name)),
    onError: fail,
  });
  scope.onDispose(() => socket.close({ force: true }));
  const eventDispatcher = new EventDispatcher(options).register({
    "im.message.receive_v1"(event) {
      const message = read(event, bot.open_id);
      if (message) link.receive(message);
    },
  });
  await socket.start({ eventDispatcher });
}

const run = (link: ChannelLink): Promise<void> =>
  whileLinked(link, (fail) => connect(link, fail)).catch((error: unknown) => {
    throw BAD_APP.test(messageOf(error)) ? refusedCredentials("Feishu", error) : error;
  });

export default definePlugin((ctx) => void ctx.contribute(Channels, "feishu", { run, guide: GUIDE }));
