// Socket Mode, so no public address is needed.
import { LogLevel, SocketModeClient, type Logger } from "@slack/socket-mode";
import { WebAPIPlatformError, WebClient, type WebClientOptions } from "@slack/web-api";
import { definePlugin, defineSetting, Host, Settings } from "tenon/plugin-api";
import { Channels, type ChannelLink, type ChannelMessage, type Outlet } from "tenon/plugin-api/channels";
import { refusedCredentials, wayTo, whileLinked } from "tenon/plugin-api/kit/channel-links";
import { fetchThrough } from "tenon/plugin-api/kit/fetch";
import { Agent, ProxyAgent, type Dispatcher } from "undici";

const Slack = defineSetting<{ readonly apiUrl: string }>("slack");

const GUIDE = `At https://api.slack.com/apps, make an app and turn on Socket Mode, which gives the app-level token.
Subscribe to the bot events message.im and app_mention, add the chat:write scope, and under App Home let users send messages.
Installing the app gives the bot token.`;

const BAD_TOKEN = /auth|token|account_inactive|missing_scope/;

/** The fields of a `message` or an `app_mention` that are used. */
interface SlackEvent {
  readonly type: string;
  readonly subtype?: string;
  readonly channel: string;
  readonly channel_type?: string;
  readonly user?: string;
  readonly bot_id?: string;
  readonly text?: string;
  readonly ts: string;
  readonly thread_ts?: string;
}

interface Envelope {
  readonly body?: { readonly event?: SlackEvent };
  readonly ack: () => Promise<void>;
}

/** Mentions such as `<!channel>` need the brackets. */
const escape = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Slack turns a typed `a.py` into `<http://a.py|a.py>`. */
const asTyped = (text: string): string =>
  text
    .replace(/<((?:https?|mailto):[^|<>]*)(?:\|([^<>]*))?>/g, (_, url: string, label = "") =>
      label && url.endsWith(label) ? label : url,
    )
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");

/** In a channel, each thread is a conversation. */
function read(event: SlackEvent, botId: string): ChannelMessage | undefined {
  const { channel, user, ts, text = "", subtype = "file_share" } = event;
  const isDirect = event.channel_type === "im";
  if (!user || event.bot_id || subtype !== "file_share" || (!isDirect && event.type !== "app_mention"))
    return undefined;
  const thread = event.thread_ts ?? (isDirect ? undefined : ts);
  return {
    id: ts,
    conversation: thread ? `${channel}/${thread}` : channel,
    sender: user,
    group: isDirect ? undefined : channel,
    text: asTyped(text.replaceAll(`<@${botId}>`, "")),
  };
}

const outletOf = (web: WebClient, label: string): Outlet => ({
  label,
  maxLength: 4000,
  escape,
  send(conversation, text) {
    const [channel = "", thread_ts] = conversation.split("/");
    return web.chat.postMessage({ channel, thread_ts, text, mrkdwn: false, unfurl_links: false, unfurl_media: false });
  },
});

/** The SDK would write to the console. What matters also comes as an error. */
function loggerOf(host: Host): Logger {
  const [note, ignore] = [(...parts: unknown[]) => host.debug(`slack: ${parts.join(" ")}`), (): void => {}];
  return {
    error: note,
    warn: note,
    info: ignore,
    debug: ignore,
    setLevel: ignore,
    setName: ignore,
    getLevel: () => LogLevel.WARN,
  };
}

function dispatcherFor(link: ChannelLink, apiUrl: string): Dispatcher | undefined {
  const { proxy, tls } = wayTo(link, apiUrl);
  if (proxy) return new ProxyAgent({ uri: proxy, requestTls: tls, proxyTls: tls });
  return tls.ca && new Agent({ connect: tls });
}

async function connect(link: ChannelLink, fail: (error: unknown) => void): Promise<void> {
  const { scope, signal, credentials } = link;
  const logger = loggerOf(scope.use(Host));
  const { apiUrl } = scope.use(Settings).get(Slack);
  const clientOptions: WebClientOptions = {
    slackApiUrl: `${apiUrl}/`,
    fetch: fetchThrough(scope, signal),
    timeout: 30_000,
    // The gateway does the retrying.
    retryConfig: { retries: 0 },
  };
  const web = new WebClient(credentials["TENON_SLACK_BOT_TOKEN"], { ...clientOptions, logger });
  const { user_id: botId = "", user, team } = await web.auth.test();
  // The SDK's own reconnecting throws where nobody can catch it if the network is down.
  const appToken = credentials["TENON_SLACK_APP_TOKEN"] ?? "";
  const dispatcher = dispatcherFor(link, apiUrl);
  const socket = new SocketModeClient({ appToken, clientOptions, dispatcher, logger, autoReconnectEnabled: false });
  scope.onDispose(() => void socket.disconnect());
  socket.on("disconnected", () => fail(new Error("Slack closed the connection.")));
  async function take({ body, ack }: Envelope): Promise<void> {
    const message = body?.event && read(body.event, botId);
    if (message) link.receive(message);
    if (!signal.aborted) await ack();
  }
  socket.on("slack_event", (envelope: Envelope) => void take(envelope).catch(fail));
  await socket.start();
  link.ready(outletOf(web, `@${user} in ${team}`));
}

const run = (link: ChannelLink): Promise<void> =>
  whileLinked(link, (fail) => connect(link, fail)).catch((error: unknown) => {
    const isRefused = error instanceof WebAPIPlatformError && BAD_TOKEN.test(error.data.error);
    throw isRefused ? refusedCredentials("Slack", error) : error;
  });

export default definePlugin((ctx) => void ctx.contribute(Channels, "slack", { run, guide: GUIDE }));
