import { tryParseJson } from "tenon/plugin-api/kit/records";
import type { CallWriter, ReplyWriter } from "tenon/plugin-api/providers";

export interface CallFragment {
  readonly index?: number | null;
  readonly id?: string | null;
  readonly function?: { readonly name?: string | null; readonly arguments?: unknown } | null;
}

interface OpenCall {
  readonly index: number | undefined;
  readonly id: string | undefined;
  readonly writer: CallWriter;
  json: string;
}

/** Sorts fragments into calls. Servers leave out the index, fix it at 0, or repeat the id and the name. */
export class CallSorter {
  readonly #reply: ReplyWriter;
  readonly #calls: OpenCall[] = [];

  constructor(reply: ReplyWriter) {
    this.#reply = reply;
  }

  add(fragment: CallFragment): void {
    const index = fragment.index ?? undefined;
    const id = fragment.id || undefined;
    const name = fragment.function?.name || undefined;
    const given = fragment.function?.arguments ?? "";
    const json = typeof given === "string" ? given : JSON.stringify(given);

    let call = this.#continued(index, id, name !== undefined, json);
    if (!call) {
      call = { index, id, json: "", writer: this.#reply.toolCall(id, name ?? "") };
      this.#calls.push(call);
    }
    call.json += json;
    call.writer.append(json);
  }

  /** The call that a fragment belongs to, or nothing if it starts one. */
  #continued(index: number | undefined, id: string | undefined, hasName: boolean, json: string): OpenCall | undefined {
    const atIndex = this.#calls.filter((call) => index === undefined || call.index === index);
    const sameId = id === undefined ? undefined : atIndex.findLast((call) => call.id === id);
    if (!hasName) return sameId ?? atIndex.at(-1) ?? this.#calls.findLast((call) => id === undefined || call.id === id);
    const candidate = id === undefined ? atIndex.at(-1) : sameId;
    if (!candidate) return undefined;
    // A name with no new id starts a call only if the one before is already whole.
    const mayStart = json.trimStart().startsWith("{") || (json === "" && id === undefined);
    return mayStart && tryParseJson(candidate.json) !== undefined ? undefined : candidate;
  }
}
