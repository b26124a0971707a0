import { expect, test } from "vitest";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { eventually, fakeProxy, fakeService, launchGateway, pair } from "../../../fixtures/gateway.ts";

const env = { TENON_FEISHU_APP_ID: "cli_0123456789abcdef", TENON_FEISHU_APP_SECRET: "made-up-0123456789" };

/** A protobuf field that holds bytes, up to 16 KB. */
function field(number, ...parts) {
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.from([(number << 3) | 2, (bytes.length & 127) | 128, bytes.length >> 7, ...bytes]);
}

/** A data frame: its ids, service and method, then headers and the payload. */
function frame(id, payload) {
  const headers = Object.entries({ type: "event", message_id: id, sum: "1", seq: "0", trace_id: id });
  const fields = headers.map(([key, value]) => field(5, field(1, key), field(2, value)));
  return Buffer.concat([Buffer.from([8, 0, 16, 0, 24, 1, 32, 1]), ...fields, field(8, JSON.stringify(payload))]);
}

async function fakeFeishu() {
  const fake = { sent: [], acks: 0, socket: undefined };
  const { url, socketUrl } = await fakeService(
    ({ path, query, headers, body }) => {
      if (path.endsWith("/tenant_access_token/internal")) {
        const isRight = body.app_secret === env.TENON_FEISHU_APP_SECRET;
        return isRight
          ? { code: 0, tenant_access_token: "t-1", expire: 7200 }
          : { code: 10014, msg: "app secret invalid" };
      }
      const ClientConfig = { PingInterval: 120, ReconnectCount: -1, ReconnectInterval: 1, ReconnectNonce: 0 };
      if (path === "/callback/ws/endpoint")
        return { code: 0, data: { URL: `${socketUrl}/?a=1&device_id=1&service_id=1`, ClientConfig } };
      if (headers.authorization !== "Bearer t-1") return { code: 99991661, msg: "Missing access token" };
      if (path === "/open-apis/im/v1/messages")
        fake.sent.push({ by: query.get("receive_id_type"), ...body, content: JSON.parse(body.content) });
      return { code: 0, bot: { open_id: "ou_bot", app_name: "tenon" } };
    },
    (socket) => (fake.socket = socket.on("message", (data) => (fake.acks += Number(data.includes('{"code":200}'))))),
  );
  let serial = 0;
  function write(message_id, text, more = {}) {
    const message = {
      message_id,
      chat_id: "oc_1",
      chat_type: "p2p",
      message_type: "text",
      content: JSON.stringify({ text }),
      ...more,
    };
    const event = { sender: { sender_type: "user", sender_id: { open_id: "ou_1" } }, message };
    fake.socket.send(frame(`f${++serial}`, { schema: "2.0", header: { event_type: "im.message.receive_v1" }, event }));
  }
  return { fake, write, url, args: ["--set", `feishu.apiUrl=${url}`] };
}

test("direct messages and mentions are acknowledged, and answered with no live tag or link", async () => {
  const [project, { fake, write, args }] = [new Project(), await fakeFeishu()];
  await pair(project, "feishu", "ou_1");
  const script = [reply('<at user_id="all"></at> https://a.invalid'), reply("你好")];
  const gateway = await launchGateway(project, script, { args: [...args, "--set", "gateway.groups=feishu:oc_2"], env });
  write("om_1", "hello");
  write("om_1", "hello");
  await eventually(() => fake.sent).toHaveLength(1);
  const inGroup = (open_id) => ({
    chat_id: "oc_2",
    chat_type: "group",
    mentions: [{ key: "@_user_1", id: { open_id } }],
  });
  write("om_2", "@_user_1 for another", inGroup("ou_2"));
  const lines = [
    [
      { tag: "at", user_id: "@_user_1" },
      { tag: "text", text: " 在吗" },
    ],
    [{ tag: "text", text: "1. a" }],
  ];
  write("om_3", "", { ...inGroup("ou_bot"), message_type: "post", content: JSON.stringify({ content: lines }) });

  const post = (receive_id, text) => ({
    by: "chat_id",
    receive_id,
    msg_type: "post",
    content: { zh_cn: { content: [[{ tag: "text", text }]] } },
  });
  await eventually(() => fake).toMatchObject({
    acks: 4,
    sent: [post("oc_1", '< at user_id="all"></at> https[:]//a.invalid'), post("oc_2", "你好")],
  });
  expect(gateway.prompts()).toEqual(["hello", "ou_1, in a group: 在吗\n1. a"]);
  expect(await gateway.stop()).toMatchObject({ stdout: "", stderr: "feishu: Ready: tenon\n" });
});

test("requests and the socket go through the user's proxy", async () => {
  const proxy = await fakeProxy((await fakeFeishu()).url);
  await launchGateway(new Project(), [], { args: [...proxy.args, "--set", `feishu.apiUrl=${proxy.apiUrl}`], env });
  expect(proxy.seen.join()).toMatch(/tenant_access_token[^]*ws\/endpoint[^]*upgrade: websocket/i);
});

test.each(Object.keys(env))("a wrong %s stops the channel", async (variable) => {
  const args = ["gateway", "run", ...(await fakeFeishu()).args];
  const outcome = await tenon(new Project(), args, { env: { ...env, [variable]: "wrong" } });
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining("Feishu refused") });
});
