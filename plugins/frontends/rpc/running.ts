// The commands that start and stop work.
import { TenonError, UsageError } from "tenon/plugin-api";
import { Compactor } from "tenon/plugin-api/compaction";
import { Images } from "tenon/plugin-api/images";
import { textBlocks } from "tenon/plugin-api/kit/attachments";
import { textOf } from "tenon/plugin-api/kit/text";
import type { InputBlock } from "tenon/plugin-api/messages";
import { ReadOnlyReasons } from "tenon/plugin-api/permissions";
import type { RpcCommands } from "tenon/plugin-api/rpc";
import type { Connection, Handlers } from "./connection.ts";

type Prompt = RpcCommands["prompt"][0];

/** What the shell tool adds to a command's output for the model. */
const REMARKS = /^\(no output\)(\n|$)|(^|\n)(Exit code \d+|Killed by \w+|Interrupted before it finished)\.$/g;

async function blocksOf({ scope }: Connection, { message, images = [] }: Prompt): Promise<InputBlock[]> {
  const blocks = textBlocks(message);
  for (const { data } of images) blocks.push(await (await scope.load(Images)).attach(Buffer.from(data, "base64")));
  if (blocks.length === 0) throw new UsageError("The message is empty.", { code: "prompt_required" });
  return blocks;
}

async function prompt(connection: Connection, args: Prompt): Promise<RpcCommands["prompt"][1]> {
  const blocks = await blocksOf(connection, args);
  const { chat, session, wire } = connection;
  const [isCommand, isAsking] = [args.message.startsWith("/"), args.mode === "ask"];
  if (session.busy && (isAsking || !(isCommand || args.streamingBehavior))) {
    const remedy = isAsking ? "Wait for agent_settled." : 'Set streamingBehavior to "steer" or "followUp".';
    throw new TenonError("The agent is working.", { code: "session_busy", remedy });
  }
  if (!isCommand) wire.hold();
  const release = isAsking ? session.scope.contribute(ReadOnlyReasons, "rpc", true) : undefined;
  try {
    return { disposition: await chat.send(blocks, { followUp: args.streamingBehavior === "followUp" }) };
  } finally {
    if (release) void session.settled().then(release);
  }
}

const bash: Handlers["bash"] = async (
  { chat, session, wire, shells: { signal } },
  { id, command, excludeFromContext },
) => {
  let [callId, sent] = ["", ""];
  // Updates hold only the end of a long output, which then has no deltas.
  const stream = (output: string): void => {
    if (output === sent || !output.startsWith(sent)) return;
    wire.emit({ type: "bash_execution_update", id, delta: output.slice(sent.length) });
    sent = output;
  };
  const unsubscribe = session.subscribe((event) => {
    if (event.type === "tool_execution_start" && event.byUser && event.args["command"] === command)
      callId ||= event.toolCallId;
    if (event.type === "tool_execution_update" && event.toolCallId === callId)
      stream(textOf(event.partialResult.content));
  });
  const result = await chat.shell(command, { isPrivate: excludeFromContext, signal }).finally(unsubscribe);
  const text = textOf(result?.content ?? []);
  if (result?.details?.refused) throw new TenonError(text, { code: "refused" });
  const output = text.replace(REMARKS, "");
  stream(output);
  const exitCode = result?.details?.["exitCode"];
  return {
    output,
    exitCode: typeof exitCode === "number" ? exitCode : undefined,
    cancelled: signal.aborted || result?.details?.interrupted === true,
    truncated: text.includes(session.log.outputDir),
  };
};

export const running = {
  prompt,
  bash,
  steer: (connection, args) => prompt(connection, { ...args, streamingBehavior: "steer" }),
  follow_up: (connection, args) => prompt(connection, { ...args, streamingBehavior: "followUp" }),
  async abort({ chat }) {
    await chat.interrupt();
  },
  abort_retry: ({ session, isRetrying }) => (isRetrying ? session.abort() : undefined),
  abort_bash(connection) {
    connection.shells.abort();
    connection.shells = new AbortController();
  },
  clear_queue: ({ session }) => session.dequeue(),
  compact: async ({ session, scope }, { customInstructions }) =>
    (await scope.load(Compactor)).compact(session, { instructions: customInstructions }),
} satisfies Partial<Handlers>;
