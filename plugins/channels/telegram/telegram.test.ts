import { expect, test } from "vitest";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { eventually, fakeTelegram, launchGateway, pair } from "../../../fixtures/gateway.ts";

test("a long reply goes to its topic as plain pieces, across a failed poll and a failed send", async () => {
  const [project, telegram] = [new Project(), await fakeTelegram()];
  await pair(project, "telegram", 1);
  const long = "*a_ <b> https://example.invalid\n".repeat(200);
  telegram.state.failures.push("getUpdates", "sendMessage");
  const args = [...telegram.args, "--set", "gateway.groups=telegram:-5"];
  const gateway = await launchGateway(project, [reply(long)], { ...telegram, args });
  const topic = { chat: { id: -5, type: "supergroup" }, is_topic_message: true, message_thread_id: 9 };
  telegram.write(1, "@tenon_bot as the chat", { ...topic, sender_chat: topic.chat });
  telegram.write(1, "@tenon_bot_two other", topic);
  telegram.write(1, "more", { ...topic, reply_to_message: { from: { id: 4242 } } });

  await eventually(() => telegram.textsTo(-5).join("")).toBe(long);
  const piece = {
    chat_id: "-5",
    message_thread_id: 9,
    text: expect.any(String),
    link_preview_options: { is_disabled: true },
  };
  expect(telegram.state.sent).toEqual([piece, piece]);
  expect(gateway.prompts()).toEqual(["User 1, in a group: more"]);
});

test("a wrong token stops the channel, and is not shown", async () => {
  const env = { TENON_TELEGRAM_BOT_TOKEN: "1:wrong-token-0123456789" };
  const { code, stderr } = await tenon(new Project(), ["gateway", "run", ...(await fakeTelegram()).args], { env });
  expect([code, stderr]).toEqual([2, expect.stringContaining("Telegram refused")]);
  expect(stderr).not.toContain("wrong-token");
});
