// The records of `--mode rpc`. docs/rpc.md says what each one does.
import type { Disposition } from "./chat.ts";
import type { CompactionResult } from "./compaction.ts";
import type { SessionEvent } from "./events.ts";
import type { ImageBlock, Message, TokenCounts } from "./messages.ts";
import type { Model, ModelInfo, ThinkingLevel } from "./models.ts";
import type { EntryBody } from "./sessions.ts";

/** Changes when a record of JSON mode, RPC mode or the summary changes in a way that breaks its readers. */
export const PROTOCOL_VERSION = "1";

export type QueueMode = "all" | "one-at-a-time";

export type RpcEntry = EntryBody & { id: string; parentId: string | null; timestamp: string };

export interface RpcTreeNode {
  entry: RpcEntry;
  children: RpcTreeNode[];
  label?: string | undefined;
}

export interface RpcState {
  protocolVersion: string;
  model: Model;
  thinkingLevel: ThinkingLevel;
  isStreaming: boolean;
  isCompacting: boolean;
  steeringMode: QueueMode;
  followUpMode: QueueMode;
  /** What `switch_session` takes. Sessions are rows of a database, so it is the id. */
  sessionFile: string;
  sessionId: string;
  sessionName?: string | undefined;
  autoCompactionEnabled: boolean;
  messageCount: number;
  pendingMessageCount: number;
}

export interface RpcStats {
  sessionFile: string;
  sessionId: string;
  userMessages: number;
  assistantMessages: number;
  toolCalls: number;
  toolResults: number;
  totalMessages: number;
  tokens: TokenCounts & { total: number };
  cost: number;
  contextUsage: { tokens: number; contextWindow: number; percent: number };
}

export interface RpcSlashCommand {
  name: string;
  description?: string | undefined;
  source: "extension" | "prompt" | "skill";
  sourceInfo: { source: string };
}

type None = Record<never, never>;
type Said = { message: string; images?: ImageBlock[] };
type Accepted = { disposition: Disposition };
type Switched = { cancelled: boolean };

/** For each command, its arguments and the `data` of its response. */
export interface RpcCommands {
  prompt: [Said & { streamingBehavior?: "steer" | "followUp"; mode?: "ask" }, Accepted];
  steer: [Said, Accepted];
  follow_up: [Said, Accepted];
  abort: [None, void];
  abort_retry: [None, void];
  abort_bash: [None, void];
  clear_queue: [None, { steering: string[]; followUp: string[] }];
  bash: [
    { command: string; excludeFromContext?: boolean },
    { output: string; exitCode?: number | undefined; cancelled: boolean; truncated: boolean },
  ];
  compact: [{ customInstructions?: string }, CompactionResult];
  get_state: [None, RpcState];
  get_messages: [None, { messages: Message[] }];
  get_last_assistant_text: [None, { text: string | null }];
  get_entries: [{ since?: string }, { entries: RpcEntry[]; leafId: string | null }];
  get_tree: [None, { tree: RpcTreeNode[]; leafId: string | null }];
  get_fork_messages: [None, { messages: { entryId: string; text: string }[] }];
  get_session_stats: [None, RpcStats];
  get_commands: [None, { commands: RpcSlashCommand[] }];
  set_model: [{ provider: string; modelId: string }, Model];
  cycle_model: [None, { model: Model; thinkingLevel: ThinkingLevel; isScoped: boolean } | null];
  get_available_models: [None, { models: (ModelInfo & { provider: string })[] }];
  set_thinking_level: [{ level: ThinkingLevel }, void];
  cycle_thinking_level: [None, { level: ThinkingLevel } | null];
  get_available_thinking_levels: [None, { levels: ThinkingLevel[] }];
  set_steering_mode: [{ mode: QueueMode }, void];
  set_follow_up_mode: [{ mode: QueueMode }, void];
  set_auto_compaction: [{ enabled: boolean }, void];
  set_auto_retry: [{ enabled: boolean }, void];
  set_session_name: [{ name: string }, void];
  new_session: [None, Switched];
  switch_session: [{ sessionPath: string }, Switched];
  clone: [None, Switched];
  fork: [{ entryId: string }, Switched & { text: string }];
  export_html: [{ outputPath?: string }, { path: string }];
}

export type RpcResponse = { type: "response"; id?: unknown; command: string } & (
  | { success: true; data?: unknown }
  | { success: false; error: string; code?: string | undefined }
);

/** A request that waits for an `RpcUiAnswer`. */
export type RpcDialog = { title: string } & (
  | { method: "select"; options: readonly string[] }
  | { method: "confirm"; message: string }
  | { method: "input"; placeholder?: string | undefined; secret?: boolean }
  | { method: "editor"; prefill?: string | undefined }
);

export type RpcUiNotice =
  | { method: "notify"; message: string; notifyType: "info" | "warning" | "error" }
  | { method: "setStatus"; statusKey: string; statusText?: string | undefined }
  | {
      method: "setWidget";
      widgetKey: string;
      widgetLines?: string[] | undefined;
      widgetPlacement: "aboveEditor" | "belowEditor";
    }
  | { method: "setTitle"; title: string }
  | { method: "set_editor_text"; text: string }
  /** The dialog no longer waits for its answer. */
  | { method: "dismiss"; dialogId: string };

export type RpcUiAnswer = { value: string } | { confirmed: boolean } | { cancelled: true };

export type RpcEvent =
  | SessionEvent
  | { type: "bash_execution_update"; id?: unknown; delta: string }
  | ({ type: "extension_ui_request"; id: string } & (RpcDialog | RpcUiNotice));
