import type { ReplyWriter } from "tenon/plugin-api/providers";
import { CLOSE_CALL, OPEN_CALL, readCall, RESULT_TAG } from "./calls.ts";

const [OPEN_THINK, CLOSE_THINK] = ["<think>", "</think>"];
const OPEN_RESULT = `<${RESULT_TAG}`;

/** `invented` follows a result that the model wrote itself. All that comes then rests on it, and is dropped. */
type State = "text" | "thinking" | "call" | "invented";

/** Splits streamed text into text, thinking and calls. Where the chunks end makes no difference. */
export class ReplyParser {
  readonly #reply: Pick<ReplyWriter, "text" | "thinking" | "toolCall">;
  #state: State = "text";
  /** What may yet turn out to be a tag. */
  #tag = "";
  /** Read from this chunk, and not yet written. */
  #prose = "";
  /** Held back, since blanks beside a tag are dropped. */
  #blanks = "";
  #last = "";
  #hasText = false;
  #hasCall = false;
  #followsTag = false;
  #call = "";
  #inString = false;
  #isEscaped = false;

  constructor(reply: Pick<ReplyWriter, "text" | "thinking" | "toolCall">) {
    this.#reply = reply;
  }

  write(chunk: string): void {
    for (const character of chunk) this.#read(character);
    this.#flush();
  }

  end(): void {
    this.#releaseTag();
    if (this.#state === "call") return this.#writeCall(false);
    if (this.#hasText) this.#prose += this.#blanks;
    this.#flush();
  }

  #read(character: string): void {
    if (character === "<") this.#releaseTag();
    else if (this.#tag === "") return this.#take(character);
    this.#tag += character;
    const tag = this.#expected().find((candidate) => candidate.startsWith(this.#tag));
    if (tag === undefined) this.#releaseTag();
    else if (tag === this.#tag) this.#enter(tag);
  }

  /** The tags that mean something here. One that follows a backtick is being talked about. */
  #expected(): string[] {
    if (this.#state === "thinking") return [CLOSE_THINK];
    if (this.#state === "call") return this.#inString ? [] : [CLOSE_CALL];
    if (this.#state === "invented" || this.#last === "`") return [];
    if (this.#hasCall) return [OPEN_CALL, OPEN_RESULT];
    return this.#hasText ? [OPEN_CALL] : [OPEN_CALL, OPEN_THINK];
  }

  #enter(tag: string): void {
    this.#flush();
    this.#tag = this.#blanks = this.#last = "";
    this.#followsTag = true;
    if (tag === CLOSE_CALL) this.#writeCall(true);
    if (tag === OPEN_CALL) this.#state = "call";
    else if (tag === OPEN_THINK) this.#state = "thinking";
    else this.#state = tag === OPEN_RESULT ? "invented" : "text";
  }

  #releaseTag(): void {
    for (const character of this.#tag) this.#take(character);
    this.#tag = "";
  }

  #take(character: string): void {
    if (this.#state === "call") return this.#takeJson(character);
    if (this.#state === "invented") return;
    this.#last = character;
    if (character.trim() === "") {
      if (!this.#followsTag) this.#blanks += character;
      return;
    }
    this.#prose += this.#blanks + character;
    this.#blanks = "";
    this.#followsTag = false;
    this.#hasText ||= this.#state === "text";
  }

  #takeJson(character: string): void {
    this.#call += character;
    if (character === '"' && !this.#isEscaped) this.#inString = !this.#inString;
    this.#isEscaped = this.#inString && character === "\\" && !this.#isEscaped;
  }

  #flush(): void {
    if (this.#prose !== "") this.#reply[this.#state === "thinking" ? "thinking" : "text"](this.#prose);
    this.#prose = "";
  }

  #writeCall(isClosed: boolean): void {
    const { name, json } = readCall(this.#call + (isClosed ? CLOSE_CALL : ""), isClosed);
    this.#reply.toolCall(undefined, name).append(json);
    this.#call = "";
    this.#hasCall = true;
  }
}
