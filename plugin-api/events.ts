// A session's event stream. `--mode json` prints these as they are.
import type { CompactionReason, CompactionResult } from "./compaction.ts";
import type {
  AssistantMessage,
  InputBlock,
  Message,
  ToolCall,
  ToolDetails,
  ToolResultMessage,
  Usage,
} from "./messages.ts";
import type { ThinkingLevel } from "./models.ts";
import type { Entry } from "./sessions.ts";

/** One step of a streaming reply. `contentIndex` is the block's place in the final message. */
export type ReplyEvent = { readonly contentIndex: number } & (
  | { readonly type: "text_start" | "thinking_start" }
  | { readonly type: "text_delta" | "thinking_delta" | "toolcall_delta"; readonly delta: string }
  | { readonly type: "text_end" | "thinking_end"; readonly content: string }
  | { readonly type: "toolcall_start"; readonly id: string; readonly toolName: string }
  | { readonly type: "toolcall_end"; readonly toolCall: ToolCall }
);

export type ModelEvent =
  | { readonly type: "message_start" | "message_end"; readonly message: Message }
  | { readonly type: "message_update"; readonly usage: Usage; readonly assistantMessageEvent: ReplyEvent }
  | {
      readonly type: "auto_retry_start";
      readonly attempt: number;
      readonly maxAttempts: number;
      readonly delayMs: number;
      readonly errorMessage: string;
    }
  | {
      readonly type: "auto_retry_end";
      readonly success: boolean;
      readonly attempt: number;
      readonly finalError?: string;
    };

interface ToolPayload {
  readonly content: readonly InputBlock[];
  readonly details?: ToolDetails;
}

export type ToolEvent = {
  readonly toolCallId: string;
  readonly toolName: string;
  readonly parentToolCallId?: string;
  /** A `!command`. No message holds its call or its result, and the user wants to see all its output. */
  readonly byUser?: boolean;
} & (
  | { readonly type: "tool_execution_start"; readonly args: ToolCall["arguments"] }
  | {
      readonly type: "tool_execution_update";
      readonly args: ToolCall["arguments"];
      readonly partialResult: ToolPayload;
    }
  | {
      readonly type: "tool_execution_end";
      readonly result: ToolPayload;
      readonly isError: boolean;
      readonly durationMs: number;
    }
);

export type SessionEvent =
  | ModelEvent
  | ToolEvent
  | { readonly type: "agent_start" | "turn_start" }
  | {
      readonly type: "turn_end";
      readonly message: AssistantMessage;
      readonly toolResults: readonly ToolResultMessage[];
    }
  | { readonly type: "agent_end"; readonly messages: readonly Message[]; readonly willRetry: boolean }
  | { readonly type: "agent_settled"; readonly aborted: boolean; readonly errorMessage?: string }
  | { readonly type: "queue_update"; readonly steering: readonly string[]; readonly followUp: readonly string[] }
  | { readonly type: "thinking_level_changed"; readonly level: ThinkingLevel }
  /** Models are named as `provider/id` in these. */
  | { readonly type: "model_fallback"; readonly from: string; readonly to: string; readonly errorMessage: string }
  | {
      readonly type: "provider_stalled";
      readonly at: number;
      readonly model: string;
      readonly errorMessage: string;
      readonly reason: "auth" | "quota";
      /** Set when the run waits for the limit to be reset. */
      readonly resumesAt?: number;
    }
  | { readonly type: "provider_recovered"; readonly since: number; readonly model: string }
  | { readonly type: "compaction_start"; readonly reason: CompactionReason }
  | {
      readonly type: "compaction_end";
      readonly reason: CompactionReason;
      readonly result?: CompactionResult;
      readonly aborted: boolean;
      readonly willRetry: boolean;
      readonly errorMessage?: string;
    }
  /** Without a goal, it has been met, given up or cleared. */
  | { readonly type: "goal_changed"; readonly goal?: string | undefined }
  | {
      readonly type: "goal_status";
      readonly goal: string;
      readonly met: boolean;
      readonly reason: string;
      readonly round: number;
    }
  | { readonly type: "extension_error"; readonly extensionPath: string; readonly event: string; readonly error: string }
  | { readonly type: "session_info_changed"; readonly name: string | undefined }
  /** The conversation is another one now: draw it again from the log. */
  | { readonly type: "head_moved"; readonly headId: string | null }
  | { readonly type: "entry_appended"; readonly entry: Entry };
