import { createHash, randomUUID } from "node:crypto";
import { definePlugin, Settings, UsageError } from "tenon/plugin-api";
import { Channels, type ChannelLink } from "tenon/plugin-api/channels";
import { call, poll, WeChat, type Endpoint } from "./api.ts";
import { signIn } from "./sign-in.ts";

const [FROM_USER, FROM_BOT, FINISHED, TEXT_ITEM] = [1, 2, 2, 1];
const MAX_CONTEXTS = 100;

interface Message {
  readonly message_id?: string;
  readonly from_user_id?: string;
  readonly group_id?: string;
  readonly message_type?: number;
  readonly context_token?: string;
  readonly item_list?: readonly { readonly text_item?: { readonly text?: string } }[];
}

/** A reply must carry the token of its recipient's last message. The most recent senders' are kept. */
const contextsOf = (link: ChannelLink): [sender: string, token: string][] =>
  JSON.parse(link.recall("contexts") ?? "[]");

function take(message: Message, link: ChannelLink): void {
  const { message_id: id = randomUUID(), from_user_id: sender, context_token: token, item_list: items = [] } = message;
  if (!sender || message.message_type !== FROM_USER || message.group_id) return;
  const others = contextsOf(link).filter(([other]) => other !== sender);
  if (token) link.remember("contexts", JSON.stringify([...others, [sender, token]].slice(-MAX_CONTEXTS)));
  const text = items.flatMap((item) => item.text_item?.text ?? []).join("\n");
  link.receive({ id, conversation: sender, sender, text });
}

function send(endpoint: Endpoint, link: ChannelLink, to: string, text: string): Promise<unknown> {
  const msg = {
    from_user_id: "",
    to_user_id: to,
    client_id: randomUUID(),
    message_type: FROM_BOT,
    message_state: FINISHED,
    item_list: [{ type: TEXT_ITEM, text_item: { text } }],
    context_token: new Map(contextsOf(link)).get(to),
  };
  return call(endpoint, "sendmessage", { msg });
}

async function run(link: ChannelLink): Promise<void> {
  const { scope, signal, credentials } = link;
  const { TENON_WECHAT_BOT_TOKEN: token, baseUrl = scope.use(Settings).get(WeChat).apiUrl } = credentials;
  const endpoint = { scope, signal, baseUrl, token };
  // A cursor means nothing to another bot.
  const cursor = `cursor ${createHash("sha256")
    .update(token ?? "")
    .digest("hex")
    .slice(0, 16)}`;
  // Messages come without this notice too.
  await call(endpoint, "msg/notifystart", {}).catch((error: unknown) => {
    if (error instanceof UsageError) throw error;
  });
  link.ready({
    label: "the bot in your WeChat contacts",
    maxLength: 4000,
    send: (to, text) => send(endpoint, link, to, text),
  });
  while (!signal.aborted) {
    const { msgs = [], get_updates_buf: next } = await poll<{ msgs: Message[]; get_updates_buf: string }>(
      endpoint,
      "getupdates",
      { get_updates_buf: link.recall(cursor) ?? "" },
    );
    signal.throwIfAborted();
    for (const message of msgs) take(message, link);
    if (next) link.remember(cursor, next);
  }
}

export default definePlugin((ctx) => void ctx.contribute(Channels, "wechat", { run, signIn }));
