// Discord's gateway sends the text of direct messages and of mentions without any privileged intent.
import { DiscordAPIError, REST } from "@discordjs/rest";
import { WebSocketManager, WebSocketShardEvents } from "@discordjs/ws";
import {
  GatewayDispatchEvents,
  GatewayIntentBits,
  MessageFlags,
  type GatewayMessageCreateDispatchData,
} from "discord-api-types/v10";
import { definePlugin, defineSetting, Settings } from "tenon/plugin-api";
import { Channels, type ChannelLink, type ChannelMessage, type Outlet } from "tenon/plugin-api/channels";
import { refusedCredentials, whileLinked } from "tenon/plugin-api/kit/channel-links";
import { fetchThrough } from "tenon/plugin-api/kit/fetch";

const Discord = defineSetting<{ readonly apiUrl: string }>("discord");

const GUIDE = `At https://discord.com/developers/applications, make an application and copy the token from its Bot page.
Invite the bot to a server of yours, with the "bot" scope: Discord lets you write only to bots that share one.`;

/** Markdown could hide part of a command that waits for approval. Inside a link, a backslash would stay. */
const escape = (text: string): string =>
  text.replace(/(https?:\/\/[^\s<]+)|[\\*_~`|<[]|(?<=^ *)[#>-]/gm, (mark, link?: string) => link ?? `\\${mark}`);

function read(message: GatewayMessageCreateDispatchData, botId: string): ChannelMessage | undefined {
  const { id, author, channel_id: conversation, guild_id: guild, mentions, content } = message;
  if (author.bot || message.webhook_id || (guild && !mentions.some((user) => user.id === botId))) return undefined;
  const text = content.replace(new RegExp(`<@!?${botId}>`, "g"), "");
  return { id, conversation, sender: author.id, senderName: author.username, group: guild && conversation, text };
}

const outletOf = (rest: REST, label: string): Outlet => ({
  label,
  maxLength: 2000,
  escape,
  send: (channel, content) =>
    rest.post(`/channels/${channel}/messages`, {
      body: { content, allowed_mentions: { parse: [] }, flags: MessageFlags.SuppressEmbeds },
    }),
  typing: (channel) => rest.post(`/channels/${channel}/typing`),
});

async function run(link: ChannelLink): Promise<void> {
  const { scope, signal, credentials } = link;
  const token = credentials["TENON_DISCORD_BOT_TOKEN"] ?? "";
  const rest = new REST({
    api: scope.use(Settings).get(Discord).apiUrl,
    makeRequest: fetchThrough(scope, signal) as REST["options"]["makeRequest"],
    // Their timers would outlast the connection.
    hashSweepInterval: 0,
    handlerSweepInterval: 0,
  }).setToken(token);
  const intents = GatewayIntentBits.DirectMessages | GatewayIntentBits.GuildMessages;
  const gateway = new WebSocketManager({ token, rest, intents });
  scope.onDispose(async () => gateway.destroy());

  let botId = "";
  gateway.on(WebSocketShardEvents.Dispatch, (event) => {
    if (event.t === GatewayDispatchEvents.Ready) {
      botId = event.d.user.id;
      link.ready(outletOf(rest, event.d.user.username));
    }
    const message = event.t === GatewayDispatchEvents.MessageCreate && read(event.d, botId);
    if (message) link.receive(message);
  });
  await whileLinked(link, (fail) => gateway.on(WebSocketShardEvents.Error, fail).connect()).catch((error: unknown) => {
    throw error instanceof DiscordAPIError && error.status === 401 ? refusedCredentials("Discord", error) : error;
  });
}

export default definePlugin((ctx) => void ctx.contribute(Channels, "discord", { run, guide: GUIDE }));
