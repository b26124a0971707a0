import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { definePlugin } from "tenon/plugin-api";
import { Channels, OWNER, type ChannelLink } from "tenon/plugin-api/channels";
import { Terminal } from "tenon/plugin-api/cli";
import { printable } from "tenon/plugin-api/kit/text";

async function run(link: ChannelLink): Promise<void> {
  const { stdin, stdout } = link.scope.use(Terminal);
  link.ready({ label: "each line is a message", send: async (_, text) => stdout.write(`${printable(text)}\n`) });
  const lines = createInterface({ input: stdin, crlfDelay: Infinity, signal: link.signal });
  lines.on("line", (text) => {
    if (text.trim()) link.receive({ id: randomUUID(), conversation: OWNER, sender: OWNER, text });
  });
  await once(lines, "close");
}

export default definePlugin((ctx) => void ctx.contribute(Channels, "stdio", { run }));
