// A signature must go back on the very part that it came on, but a stream's parts are arbitrary pieces
// of one text. So they make one block, whose signature lists where each signed part lies.
import type { Part } from "@google/genai";
import { tryParseJson } from "tenon/plugin-api/kit/records";
import type { ReplyWriter } from "tenon/plugin-api/providers";

type Span = readonly [start: number, end: number, signature: string];

export class TextJoiner {
  readonly #reply: ReplyWriter;
  #kind: "text" | "thinking" | undefined;
  #length = 0;
  #spans: Span[] = [];

  constructor(reply: ReplyWriter) {
    this.#reply = reply;
  }

  add({ text = "", thought, thoughtSignature }: Part): void {
    if (text === "" && !thoughtSignature) return;
    const kind = thought ? "thinking" : "text";
    if (kind !== this.#kind) this.endBlock();
    this.#kind = kind;
    if (thoughtSignature) this.#spans.push([this.#length, this.#length + text.length, thoughtSignature]);
    this.#length += text.length;
    this.#reply[kind](text, thoughtSignature ? JSON.stringify(this.#spans) : undefined);
  }

  endBlock(): void {
    this.#reply.endBlock();
    this.#length = 0;
    this.#spans = [];
  }
}

/** A block as its signed parts, with the text between them. */
export function splitText(text: string, signature = ""): Part[] {
  const spans = tryParseJson(signature);
  const parts: Part[] = [];
  const slice = (start: number, end?: number): string => text.slice(start, end).toWellFormed();
  let done = 0;
  for (const [start, end, thoughtSignature] of Array.isArray(spans) ? (spans as Span[]) : []) {
    parts.push({ text: slice(done, start) }, { text: slice(start, end), thoughtSignature });
    done = end;
  }
  return [...parts, { text: slice(done) }].filter((part: Part) => part.text || part.thoughtSignature);
}
