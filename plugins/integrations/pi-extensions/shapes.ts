// What extensions hand over, as far as it is read here.
import type { Awaitable, JsonSchema } from "tenon/plugin-api";
import type { InputBlock } from "tenon/plugin-api/messages";

export type Fields = Record<string, unknown>;

export type Handler = (event: Fields, context: object) => unknown;

export interface PiResult {
  readonly content?: readonly InputBlock[] | undefined;
  readonly details?: unknown;
  readonly isError?: boolean | undefined;
  readonly terminate?: boolean;
}

export interface PiTool {
  readonly name: string;
  readonly label?: string;
  readonly description: string;
  readonly parameters: JsonSchema;
  readonly promptSnippet?: string;
  readonly promptGuidelines?: readonly string[];
  readonly defaultActive?: boolean;
  readonly exposure?: string;
  readonly renderCall?: unknown;
  readonly renderResult?: unknown;
  readonly prepareArguments?: (raw: Fields) => Fields;
  execute(
    id: string,
    input: Fields,
    signal?: AbortSignal,
    update?: (partial: PiResult) => void,
    context?: object,
  ): Awaitable<PiResult>;
}

export interface PiCommand {
  readonly description?: string;
  handler(args: string, context: object): unknown;
  getArgumentCompletions?(prefix: string): Awaitable<readonly { readonly value: string }[] | null>;
}

export const blocksOf = (content: string | readonly InputBlock[]): readonly InputBlock[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;
