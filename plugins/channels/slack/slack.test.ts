import { expect, test } from "vitest";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { eventually, fakeProxy, fakeService, launchGateway, pair } from "../../../fixtures/gateway.ts";

const env = { TENON_SLACK_BOT_TOKEN: "xoxb-made-up-0123456789", TENON_SLACK_APP_TOKEN: "xapp-made-up-0123456789" };

async function fakeSlack() {
  const [sent, acks, sockets] = [[], [], []];
  const { url, socketUrl } = await fakeService(
    ({ path, headers, body }) => {
      const token = path === "/apps.connections.open" ? env.TENON_SLACK_APP_TOKEN : env.TENON_SLACK_BOT_TOKEN;
      if (headers.authorization !== `Bearer ${token}`) return { ok: false, error: "invalid_auth" };
      if (path === "/chat.postMessage") sent.push(body);
      return { ok: true, url: socketUrl, user_id: "UBOT", user: "tenon", team: "Team" };
    },
    (socket) => {
      sockets.push(socket.on("message", (data) => acks.push(JSON.parse(data).envelope_id)));
      socket.send(JSON.stringify({ type: "hello" }));
    },
  );
  function write(ts, text, more = {}) {
    const event = { type: "message", channel: "D1", channel_type: "im", user: "U1", ts, text, ...more };
    sockets.at(-1).send(JSON.stringify({ type: "events_api", envelope_id: ts, payload: { event } }));
  }
  return { sent, acks, sockets, write, url, args: ["--set", `slack.apiUrl=${url}`] };
}

test("direct messages and mentions are acknowledged and answered as text, across a refresh", async () => {
  const [project, slack] = [new Project(), await fakeSlack()];
  await pair(project, "slack", "U1");
  const args = [...slack.args, "--set", "gateway.groups=slack:C1"];
  const gateway = await launchGateway(project, [reply("<!channel> & co"), reply("In the thread.")], { args, env });
  slack.write("1.0", "its own", { bot_id: "B1" });
  slack.write("2.0", "an edit", { subtype: "message_changed" });
  slack.write("3.0", "fix <http://a.py|a.py> if x &lt; 1 &amp;&amp; y");
  await eventually(() => [slack.sent.length, slack.acks]).toEqual([1, ["1.0", "2.0", "3.0"]]);

  slack.sockets[0].send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
  await eventually(() => slack.sockets).toHaveLength(2);
  slack.write("3.0", "again");
  slack.write("4.0", "<@UBOT> hi", { type: "app_mention", channel: "C1", channel_type: undefined });
  const plain = { mrkdwn: "false", unfurl_links: "false", unfurl_media: "false" };
  await eventually(() => slack.sent).toEqual([
    { channel: "D1", text: "&lt;!channel&gt; &amp; co", ...plain },
    { channel: "C1", thread_ts: "4.0", text: "In the thread.", ...plain },
  ]);
  expect(gateway.prompts()).toEqual(["fix a.py if x < 1 && y", "U1, in a group: hi"]);
  await gateway.stop();
});

test("the socket goes through the user's proxy", async () => {
  const proxy = await fakeProxy((await fakeSlack()).url);
  await launchGateway(new Project(), [], { args: [...proxy.args, "--set", `slack.apiUrl=${proxy.apiUrl}`], env });
  expect(proxy.seen.join()).toMatch(/auth\.test[^]*upgrade: websocket/i);
});

test.each(Object.keys(env))("a wrong %s stops the channel", async (variable) => {
  const args = ["gateway", "run", ...(await fakeSlack()).args];
  const outcome = await tenon(new Project(), args, { env: { ...env, [variable]: "wrong" } });
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining("Slack refused") });
});
