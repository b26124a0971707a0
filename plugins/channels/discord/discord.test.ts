import { expect, test } from "vitest";
import { reply } from "../../../fixtures/model/script.ts";
import { Project } from "../../../fixtures/project.ts";
import { tenon } from "../../../fixtures/cli.ts";
import { eventually, fakeService, launchGateway, pair } from "../../../fixtures/gateway.ts";

const TOKEN = "made.up.token-0123456789";

async function fakeDiscord() {
  const fake = { sent: [], identified: [], socket: undefined, serial: 0 };
  const dispatch = (t, d) => fake.socket.send(JSON.stringify({ op: 0, s: ++fake.serial, t, d }));
  const { url, socketUrl } = await fakeService(
    ({ path, headers, body }) => {
      if (headers.authorization !== `Bot ${TOKEN}`)
        return Response.json({ message: "401: Unauthorized", code: 0 }, { status: 401 });
      if (path.endsWith("/messages")) fake.sent.push({ path, ...body });
      const session_start_limit = { total: 1000, remaining: 1000, reset_after: 1000, max_concurrency: 1 };
      return path === "/v10/gateway/bot" ? { url: socketUrl, shards: 1, session_start_limit } : {};
    },
    (socket) => {
      fake.socket = socket;
      socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: 45_000 } }));
      socket.on("message", (data) => {
        const { op, d } = JSON.parse(data);
        if (op === 1) return socket.send(JSON.stringify({ op: 11 }));
        fake.identified.push(d);
        if (op === 6) return dispatch("RESUMED", {});
        dispatch("READY", { user: { id: "99", username: "tenon" }, session_id: "s", resume_gateway_url: socketUrl });
      });
    },
  );
  const write = (id, content, more = {}) =>
    dispatch("MESSAGE_CREATE", {
      id,
      content,
      channel_id: "10",
      author: { id: "1", username: "one" },
      mentions: [],
      ...more,
    });
  return { fake, write, args: ["--set", `discord.apiUrl=${url}`] };
}

test("direct messages and mentions are answered as text that pings nobody, across a lost connection", async () => {
  const [project, { fake, write, args }] = [new Project(), await fakeDiscord()];
  await pair(project, "discord", 1);
  const gateway = await launchGateway(
    project,
    [reply("@everyone ||a|| https://a.invalid/b_c"), reply("*".repeat(1500))],
    {
      args: [...args, "--set", "gateway.groups=discord:20"],
      env: { TENON_DISCORD_BOT_TOKEN: TOKEN },
    },
  );
  write("1", "from a bot", { author: { id: "1", bot: true } });
  write("2", "chatter", { guild_id: "5", channel_id: "20" });
  write("3", "hello");
  await eventually(() => fake.sent).toEqual([
    {
      path: "/v10/channels/10/messages",
      content: "@everyone \\|\\|a\\|\\| https://a.invalid/b_c",
      allowed_mentions: { parse: [] },
      flags: 4,
    },
  ]);

  fake.socket.terminate();
  await eventually(() => fake.identified).toMatchObject([{ token: TOKEN, intents: 4608 }, { session_id: "s" }]);
  write("3", "hello");
  write("4", "<@99> stars", { guild_id: "5", channel_id: "20", mentions: [{ id: "99" }] });
  const pieces = () => fake.sent.slice(1).map(({ content }) => content);
  await eventually(() => pieces().join("")).toBe("\\*".repeat(1500));
  expect(Math.max(...pieces().map(({ length }) => length))).toBeLessThanOrEqual(2000);
  expect(gateway.prompts()).toEqual(["hello", "one, in a group: stars"]);
  expect((await gateway.stop()).stderr).toBe("discord: Ready: tenon\n");
});

test("a wrong token stops the channel", async () => {
  const env = { TENON_DISCORD_BOT_TOKEN: "wrong" };
  const outcome = await tenon(new Project(), ["gateway", "run", ...(await fakeDiscord()).args], { env });
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining("Discord refused") });
});
