import { codeOf, explain } from "tenon/plugin-api";
import type { Terminal } from "tenon/plugin-api/cli";
import type { ReplyEvent, SessionEvent } from "tenon/plugin-api/events";
import { printable, textOf } from "tenon/plugin-api/kit/text";
import type { Display } from "./display.ts";

type Notification = readonly [method: string, params: object];

/** JSON-RPC notifications on stderr, for a program that wraps tenon. */
export function ndjsonDisplay(terminal: Terminal, sessionId: () => string | undefined): Display {
  // JSON leaves 8-bit control characters as they are, and terminals act on them.
  const onScreen = terminal.kindOf("stderr") === "terminal";
  let turn = 0;
  const send = ([method, params]: Notification): void => {
    const ids = { sessionId: sessionId() ?? "", turnId: turn > 0 ? `turn-${turn}` : "" };
    const line = JSON.stringify({ jsonrpc: "2.0", method, params: { ...ids, ...params } });
    terminal.stderr.write(`${onScreen ? printable(line) : line}\n`);
  };
  return {
    progress: (message) => send(["progress", { message }]),
    event(event) {
      if (event.type === "agent_start") turn++;
      const notification = translate(event);
      if (notification) send(notification);
    },
    end: (answer, failure) =>
      send(
        failure
          ? [
              "error",
              { code: codeOf(failure.error) ?? "internal", message: explain(failure.error), recoverable: false },
            ]
          : ["result/final", { text: answer }],
      ),
  };
}

function translate(event: SessionEvent): Notification | undefined {
  switch (event.type) {
    case "message_update":
      return translateStep(event.assistantMessageEvent);
    case "tool_execution_start":
      return ["tool/started", { toolCallId: event.toolCallId, name: event.toolName, args: event.args }];
    case "tool_execution_end": {
      const { toolCallId, toolName: name, isError, durationMs } = event;
      return ["tool/completed", { toolCallId, name, result: textOf(event.result.content), isError, durationMs }];
    }
    case "auto_retry_start":
      return [
        "error",
        { code: "provider_transient", message: event.errorMessage, recoverable: true, retryInMs: event.delayMs },
      ];
    case "turn_end": {
      const { totalTokens, output, cost } = event.message.usage;
      return ["usage", { inputTokens: totalTokens - output, outputTokens: output, cost: cost.total.toFixed(6) }];
    }
    default:
      return undefined;
  }
}

function translateStep(step: ReplyEvent): Notification | undefined {
  if (step.type === "text_delta") return ["result/delta", { text: step.delta }];
  if (step.type === "thinking_delta") return ["thinking/delta", { text: step.delta }];
  return step.type === "thinking_end" ? ["thinking/final", { text: step.content }] : undefined;
}
