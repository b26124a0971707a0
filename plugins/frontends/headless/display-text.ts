import type { Terminal } from "tenon/plugin-api/cli";
import type { SessionEvent } from "tenon/plugin-api/events";
import { oneLine, printable, textOf } from "tenon/plugin-api/kit/text";
import { statusLine } from "tenon/plugin-api/kit/status-line";
import type { Display } from "./display.ts";

const WIDTH = 160;

/** One line on stderr for each call, failure and wait. */
export function textDisplay(terminal: Terminal): Display {
  const progress = (line: string): void => void terminal.stderr.write(`${printable(oneLine(line, WIDTH))}\n`);
  let stopCountdown: (() => void) | undefined;
  return {
    progress,
    event(event) {
      stopCountdown?.();
      stopCountdown = undefined;
      const line = lineFor(event);
      if (line) progress(line);
      if (event.type === "auto_retry_start" && terminal.kindOf("stderr") === "terminal") {
        stopCountdown = countDown(terminal, event.delayMs);
      }
    },
  };
}

function lineFor(event: SessionEvent): string | undefined {
  if (event.type === "tool_execution_start") {
    const subject = ["command", "pattern", "path"]
      .map((key) => event.args[key])
      .find((value) => typeof value === "string");
    return `> ${event.toolName} ${subject ?? JSON.stringify(event.args)}`;
  }
  if (event.type === "tool_execution_end" && event.isError) {
    const lines = textOf(event.result.content).trim().split("\n");
    // A command's status comes after its output; any other failure leads with its reason.
    return `! ${event.toolName}: ${event.result.details && "exitCode" in event.result.details ? lines.at(-1) : lines[0]}`;
  }
  if (event.type === "compaction_start") return "Compacting the conversation.";
  if (event.type === "compaction_end" && event.errorMessage) return `Compaction failed: ${event.errorMessage}`;
  return statusLine(event);
}

function countDown({ stderr }: Terminal, delayMs: number): () => void {
  const until = Date.now() + delayMs;
  const timer = setInterval(() => {
    stderr.write(`\r${Math.max(0, Math.round((until - Date.now()) / 1000))} s left; Ctrl+C stops the run. `);
  }, 1000);
  return () => {
    clearInterval(timer);
    stderr.write(`\r${" ".repeat(40)}\r`);
  };
}
