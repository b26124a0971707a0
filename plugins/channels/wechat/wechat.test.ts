import { expect, test } from "vitest";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { eventually, fakeService, holdPoll, launchGateway, pair } from "../../../fixtures/gateway.ts";
import { openTerminal } from "../../../fixtures/terminal.ts";

const TOKEN = "made-up-0123456789";

async function fakeWeChat() {
  const fake = { messages: [], sent: [], cursors: [], isExpired: false };
  const { url } = await fakeService(async ({ path, query, headers, body, response }) => {
    if (path.endsWith("/get_bot_qrcode")) return { qrcode: "q1", qrcode_img_content: `${url}/scan` };
    if (path.endsWith("/get_qrcode_status"))
      return query.get("verify_code") === "42"
        ? { status: "confirmed", bot_token: TOKEN, baseurl: `${url}/own` }
        : { status: "need_verifycode" };
    if (!path.startsWith("/own/ilink/bot/") || headers.authorization !== `Bearer ${TOKEN}`) return { errcode: -14 };
    if (path.endsWith("/sendmessage")) fake.sent.push(body.msg);
    if (!path.endsWith("/getupdates")) return { ret: 0 };
    fake.cursors.push(body.get_updates_buf);
    await holdPoll(response, () => fake.isExpired || fake.messages.length > Number(body.get_updates_buf));
    if (fake.isExpired) return { errcode: -14 };
    const msgs = fake.messages.slice(Number(body.get_updates_buf));
    return new Response(`{"ret":0,"msgs":[${msgs.join()}],"get_updates_buf":"${fake.messages.length}"}`);
  });
  function write(id, text) {
    const rest = {
      from_user_id: "u1",
      message_type: 1,
      context_token: `context ${text}`,
      item_list: [{ type: 1, text_item: { text } }],
    };
    fake.messages.push(`{"message_id":${id},${JSON.stringify(rest).slice(1)}`);
  }
  return { fake, write, args: ["--set", `wechat.apiUrl=${url}`] };
}

test("a bot is made by a scan, tells long ids apart, keeps its cursor and stops when its sign-in expires", async () => {
  const [project, { fake, write, args }] = [new Project(), await fakeWeChat()];
  await pair(project, "wechat", "u1");
  const terminal = openTerminal(project, [...args, "onboard", "channel"], { rows: 70 });
  await terminal.shows("to cancel:");
  terminal.submit("wechat");
  await terminal.shows(/1\. wechat[^]*to cancel:/);
  terminal.submit("1");
  await terminal.shows(/█[^]*number that WeChat shows/);
  terminal.submit("42");
  await terminal.shows("Saved.");

  const gateway = await launchGateway(project, [reply("One."), reply("Two.")], { args });
  const texts = ["first", 'a "message_id": 1'];
  write("7300000000000000001", texts[0]);
  write("7300000000000000002", texts[1]);
  await eventually(() => fake.sent).toHaveLength(2);
  const item_list = [{ type: 1, text_item: { text: "Two." } }];
  expect(fake.sent[1]).toMatchObject({
    to_user_id: "u1",
    message_type: 2,
    context_token: `context ${texts[1]}`,
    item_list,
  });
  expect(gateway.prompts()).toEqual(texts);
  await gateway.stop();

  const next = await launchGateway(project, [], { args });
  fake.isExpired = true;
  expect(await next.done).toMatchObject({ code: 2, stderr: expect.stringContaining("sign-in has expired") });
  expect(fake.cursors.at(-1)).toBe("2");
});
