// Long polling, so no public address is needed.
import type { Message, User } from "grammy/types";
import { Api, GrammyError, HttpError, type ApiClientOptions } from "grammy/web";
import { definePlugin, defineSetting, Settings } from "tenon/plugin-api";
import { Channels, type ChannelLink, type ChannelMessage } from "tenon/plugin-api/channels";
import { refusedCredentials } from "tenon/plugin-api/kit/channel-links";
import { fetchThrough } from "tenon/plugin-api/kit/fetch";

const Telegram = defineSetting<{ readonly apiUrl: string }>("telegram");

const GUIDE = "In Telegram, send /newbot to @BotFather. It answers with the bot's token.";
const POLL_SECONDS = 30;

/** In a group, the bot is addressed by a mention, by `/command@bot`, or by a reply to it. */
function read(message: Message, bot: User): ChannelMessage | undefined {
  const { from, chat, text = message.caption ?? "", reply_to_message: quoted } = message;
  // Whoever posts as a chat, such as an anonymous admin, shares one stand-in account.
  if (!from || from.is_bot || message.sender_chat) return undefined;
  const mention = new RegExp(`@${bot.username}\\b`, "i");
  const isGroup = chat.type !== "private";
  if (isGroup && !mention.test(text) && quoted?.from?.id !== bot.id) return undefined;
  const own = text.replace(mention, "");
  return {
    id: `${bot.id}:${message.message_id}`,
    conversation: message.is_topic_message ? `${chat.id}/${message.message_thread_id}` : String(chat.id),
    sender: String(from.id),
    senderName: from.username ?? from.first_name,
    group: isGroup ? String(chat.id) : undefined,
    text: message.forward_origin && own ? `A forwarded message, written by someone else:\n${own}` : own,
  };
}

function placeOf(conversation: string): [chat: string, topic: { message_thread_id?: number }] {
  const [chat = "", topic] = conversation.split("/");
  return [chat, topic ? { message_thread_id: Number(topic) } : {}];
}

async function poll(api: Api, link: ChannelLink): Promise<void> {
  const bot = await api.getMe();
  link.ready({
    label: `@${bot.username}`,
    maxLength: 4096,
    send(conversation, text) {
      const [chat, topic] = placeOf(conversation);
      return api.sendMessage(chat, text, { ...topic, link_preview_options: { is_disabled: true } });
    },
    typing(conversation) {
      const [chat, topic] = placeOf(conversation);
      return api.sendChatAction(chat, "typing", topic);
    },
  });
  // Asking from the next offset is what tells Telegram that the updates arrived.
  for (let offset = 0; !link.signal.aborted;) {
    for (const update of await api.getUpdates({ offset, timeout: POLL_SECONDS, allowed_updates: ["message"] })) {
      const message = update.message && read(update.message, bot);
      if (message) link.receive(message);
      offset = update.update_id + 1;
    }
  }
}

async function run(link: ChannelLink): Promise<void> {
  const api = new Api(link.credentials["TENON_TELEGRAM_BOT_TOKEN"] ?? "", {
    apiRoot: link.scope.use(Settings).get(Telegram).apiUrl,
    // The web build takes the standard fetch, though its types name node-fetch.
    fetch: fetchThrough(link.scope, link.signal) as unknown as ApiClientOptions["fetch"],
    timeoutSeconds: POLL_SECONDS + 15,
  });
  await poll(api, link).catch((error: unknown) => {
    // A token of the wrong shape gets a 404.
    if (error instanceof GrammyError && [401, 404].includes(error.error_code))
      throw refusedCredentials("Telegram", error);
    throw error instanceof HttpError ? error.error : error;
  });
}

export default definePlugin((ctx) => void ctx.contribute(Channels, "telegram", { run, guide: GUIDE }));
