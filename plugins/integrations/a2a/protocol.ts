// What the server and the client both know of messages and tasks.
import { randomUUID } from "node:crypto";
import { Message, Part, Role, TaskState } from "@a2a-js/sdk";
import { isRecord } from "tenon/plugin-api/kit/records";

const ENDS = new Set([
  TaskState.TASK_STATE_COMPLETED,
  TaskState.TASK_STATE_FAILED,
  TaskState.TASK_STATE_CANCELED,
  TaskState.TASK_STATE_REJECTED,
]);

export const hasEnded = (state: TaskState | undefined): boolean => state !== undefined && ENDS.has(state);

/** It has ended, or goes on only when its caller acts. */
export const isAtRest = (state: TaskState | undefined): boolean =>
  hasEnded(state) || state === TaskState.TASK_STATE_INPUT_REQUIRED || state === TaskState.TASK_STATE_AUTH_REQUIRED;

export const textPart = (text: string): Part => Part.fromJSON({ text });

/** What tenon puts under `tenon` in the metadata of a question. An answer may repeat the `questionId` there. */
export interface Asked {
  readonly questionId: string;
  readonly options?: readonly string[] | undefined;
  /** It asks for permission, and the last option refuses. */
  readonly isApproval?: boolean | undefined;
}

export function askedIn(message: Message | undefined): Asked | undefined {
  const asked: unknown = message?.metadata?.["tenon"];
  if (!isRecord(asked) || typeof asked["questionId"] !== "string") return undefined;
  const options = Array.isArray(asked["options"]) ? asked["options"].map(String) : undefined;
  return { questionId: asked["questionId"], options, isApproval: asked["isApproval"] === true };
}

export interface Address {
  readonly taskId?: string | undefined;
  readonly contextId?: string | undefined;
}

export const newMessage = (role: Role, text: string, { taskId, contextId }: Address, asked?: Asked): Message =>
  Message.fromJSON({
    messageId: randomUUID(),
    role,
    taskId,
    contextId,
    parts: [{ text }],
    metadata: asked && { tenon: asked },
  });

/** Files are named, and neither fetched nor saved. */
export function wordsOf({ content, filename, mediaType }: Part): string {
  if (content?.$case === "text") return content.value;
  if (content?.$case === "data") return `\n${JSON.stringify(content.value)}\n`;
  if (content?.$case === "url") return `\n[A file at ${content.value}]\n`;
  return content ? `\n[A file of ${content.value.length} bytes: ${filename || mediaType}]\n` : "";
}

export const textIn = (parts: readonly Part[] = []): string => parts.map(wordsOf).join("").trim();
