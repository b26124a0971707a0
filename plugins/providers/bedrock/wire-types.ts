import type { ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";

/** Any JSON value. */
export type Document = Exclude<ToolUseBlock["input"], undefined>;

/** One of the SDK's types as it travels in JSON, where bytes are base64. */
export type OnWire<T> = T extends Uint8Array ? string : T extends Document ? T : { [Key in keyof T]: OnWire<T[Key]> };
