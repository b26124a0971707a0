import type { ReplyWriter } from "tenon/plugin-api/providers";

/** A piece of OpenRouter's record of a model's thinking, which must be sent back whole. */
export interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
}

/** Joins the pieces of each detail, as they would have come without streaming. */
export class ReasoningDetails {
  readonly #details: ReasoningDetail[] = [];

  add(pieces: readonly ReasoningDetail[]): void {
    for (const piece of pieces) {
      const last = this.#details.at(-1);
      const field =
        piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined;
      if (!field || !last || last.type !== piece.type || last.index !== piece.index) this.#details.push({ ...piece });
      else {
        const given = Object.entries(piece).filter(([, value]) => value !== null && value !== "");
        Object.assign(last, Object.fromEntries(given), { [field]: (last[field] ?? "") + (piece[field] ?? "") });
      }
    }
  }

  writeTo(reply: ReplyWriter): void {
    if (this.#details.length > 0) reply.redactedThinking(JSON.stringify(this.#details));
  }
}
