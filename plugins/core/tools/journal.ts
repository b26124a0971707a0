import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Session } from "tenon/plugin-api/agent";
import { countLines, excerptOf, MAX_BYTES, MAX_LINES } from "tenon/plugin-api/kit/excerpt";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { redacted } from "tenon/plugin-api/kit/redacted";
import type { InputBlock, ToolCall, ToolResultMessage } from "tenon/plugin-api/messages";
import type { ToolOutput } from "tenon/plugin-api/tools";

/** Room for a tool's own note on how to get the rest. */
const SLACK = { bytes: 2048, lines: 10 };

const outputFileOf = (session: Session, name: string): string => join(session.log.outputDir, `${name}.log`);

/** Records that a call is about to run, and returns the file for its progress. */
export function recordStart(session: Session, { id, name }: ToolCall): string {
  return outputFileOf(session, session.append({ type: "tool_start", toolCallId: id, toolName: name }).id);
}

function bounded(text: string, session: Session): string {
  if (Buffer.byteLength(text) <= MAX_BYTES + SLACK.bytes && countLines(text) <= MAX_LINES + SLACK.lines) return text;
  const file = outputFileOf(session, randomHex(16));
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, text, { mode: 0o600 });
  return excerptOf(file);
}

export function resultMessage(session: Session, call: ToolCall, output: ToolOutput): ToolResultMessage {
  // Providers reject blank text, and half of a surrogate pair.
  const text =
    output.text.trim() === "" ? "(no output)" : bounded(redacted(session.scope, output.text), session).toWellFormed();
  const content: InputBlock[] = [{ type: "text", text }, ...(output.images ?? [])];
  return {
    role: "toolResult",
    toolCallId: call.id,
    toolName: call.name,
    content,
    isError: output.isError ?? false,
    ...(output.details && { details: redacted(session.scope, output.details) }),
    timestamp: Date.now(),
  };
}

export function discardUnlessNamed(outputFile: string, { text }: ToolOutput): void {
  // Most calls leave none, and removing a missing file costs an exception.
  if (!text.includes(outputFile) && existsSync(outputFile)) rmSync(outputFile, { force: true });
}

/** Records what is known of a call that an earlier run left without a result. */
export function recoverCall(session: Session, call: ToolCall): ToolResultMessage {
  const start = session.log.entries.findLast((entry) => entry.type === "tool_start" && entry.toolCallId === call.id);
  const outputFile = start && outputFileOf(session, start.id);
  const output = {
    text: outputFile ? interrupted(excerptOf(outputFile)) : "Not run: tenon stopped before this call started.",
    isError: true,
    details: { interrupted: true },
  };
  const message = resultMessage(session, call, output);
  session.append({ type: "message", message });
  if (outputFile) discardUnlessNamed(outputFile, output);
  return message;
}

function interrupted(output: string): string {
  const warning =
    "Interrupted: tenon stopped while this call was running. It may have done all, some or none of its work, " +
    "and it was not run again. Check before you repeat it.";
  return output ? `${warning}\nIts output so far:\n${output}` : warning;
}
