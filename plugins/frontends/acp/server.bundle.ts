import { addAbortListener } from "node:events";
import { Readable } from "node:stream";
import { agentProtocolRouter, ndJsonStream } from "@agentclientprotocol/sdk/experimental/v2";
import { definePlugin, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Commands, Terminal } from "tenon/plugin-api/cli";
import { Conversations } from "./conversations.ts";
import { version1 } from "./v1.ts";
import { version2 } from "./v2.ts";

const MAX_MESSAGE_BYTES = 128 * 2 ** 20;
const SESSION_FLAGS = ["continue", "resume", "session", "session-id", "fork"];

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "acp", { run: (scope) => (scope.use(Args).has("setup") ? setUp(scope) : serve(scope)) });
});

async function setUp(scope: Scope): Promise<number | void> {
  const command = scope.list(Commands).get("onboard");
  if (command) return (await command.load()).run(scope);
  throw new UsageError("The onboard plugin is off.", { code: "plugin_off", remedy: "Add -e builtin:onboard." });
}

async function serve(scope: Scope): Promise<void> {
  const flag = SESSION_FLAGS.find((name) => scope.use(Args).has(name));
  if (flag) {
    const remedy = "Leave it out: the editor chooses the sessions.";
    throw new UsageError(`tenon acp does not take --${flag}.`, { code: "bad_flag", remedy });
  }
  const { stdin, stdout, signal } = scope.use(Terminal);
  // Writes never wait, so that one order holds for all messages. Each session paces itself by stdout.
  const output = new WritableStream<Uint8Array>({ write: (bytes) => void stdout.write(bytes) });
  const input = Readable.toWeb(stdin) as ReadableStream<Uint8Array>;
  const conversations = new Conversations(scope);
  const { closed } = agentProtocolRouter()
    .withV1(version1(conversations))
    .withV2(version2(conversations))
    .connect(ndJsonStream(output, input, { maxMessageBytes: MAX_MESSAGE_BYTES }));
  await Promise.race([closed, new Promise((resolve) => addAbortListener(signal, resolve))]);
  await conversations.closeAll();
}
