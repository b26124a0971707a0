// `import { createAgent } from "tenon"`.
import { cachedDataVersionTag } from "node:v8";
import { homeOf } from "../../kernel/home.ts";
import { loadProgram, saveCaches, type Program } from "../bundles.ts";
import type { AgentOptions, EmbeddedAgent } from "./types.ts";

export { RequestGuard, RequestTransform, SessionEvents, UserInput } from "tenon/plugin-api/agent";
export type { SessionEvent } from "tenon/plugin-api/events";
export { PromptSections } from "tenon/plugin-api/prompt";
export {
  PROTOCOL_VERSION,
  type RpcCommands,
  type RpcDialog,
  type RpcEvent,
  type RpcUiAnswer,
} from "tenon/plugin-api/rpc";
export { defineTool, ToolGuard, ToolInput, ToolResult } from "tenon/plugin-api/tools";
export { RpcClient, type RpcClientOptions } from "./rpc-client.ts";
export type { AgentOptions, Answer, EmbeddedAgent } from "./types.ts";

let program: Program | undefined;

/** Starts an agent in this process. Agents share code and no state. */
export async function createAgent(options: AgentOptions = {}): Promise<EmbeddedAgent> {
  // V8 rejects a cache that was made under other flags, and a host must not spoil the one of the CLI.
  program ??= loadProgram(homeOf(options.env ?? process.env), `${cachedDataVersionTag()}-`);
  const agent = await program.embed(options);
  // Only after a reply has the code that matters for speed been compiled.
  const close = async (): Promise<void> => {
    const isWarm = agent.session.conversation.messages.length > 0;
    await agent.close();
    saveCaches(() => isWarm);
  };
  return { ...agent, close, [Symbol.asyncDispose]: close };
}
