import type { Redaction, StreamRedactor } from "tenon/plugin-api/redaction";

/** Unlike anything that a program would hold, so that a call which has it can be refused. */
export const MARKER = "[redacted by tenon]";

const PLAIN_WORDS = /^(?:(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})(?:[-_ ./]|$))+$/;

/** Hiding a placeholder such as `ollama`, `not-needed` or `sk-xxxxxxxx` would only damage ordinary text. */
function isPlaceholder(value: string): boolean {
  return value.length < 8 || new Set(value).size < 6 || (value.length <= 24 && PLAIN_WORDS.test(value));
}

export class Secrets implements Redaction {
  /** Each secret as it is, and as JSON and URLs spell it. */
  readonly #spellings = new Set<string>();
  #pattern: RegExp | undefined;

  add(given: string): void {
    const secret = given.trim().toWellFormed();
    if (this.#spellings.has(secret) || isPlaceholder(secret)) return;
    const inJson = JSON.stringify(secret).slice(1, -1);
    for (const spelling of [secret, inJson, inJson.replaceAll("/", "\\/"), encodeURIComponent(secret)])
      this.#spellings.add(spelling);
    this.#pattern = undefined;
  }

  redact(text: string): string {
    return this.#spellings.size === 0 ? text : text.replace(this.#compiled(), MARKER);
  }

  redactJson<T>(value: T): T {
    if (this.#spellings.size === 0 || value === undefined) return value;
    if (typeof value === "string") return this.redact(value) as T;
    return JSON.parse(JSON.stringify(value), (_, item: unknown) =>
      typeof item === "string" ? this.redact(item) : item,
    );
  }

  /** Keys are ASCII, and Latin-1 gives every other byte back unchanged. */
  stream(): StreamRedactor {
    let held = "";
    return {
      write: (chunk) => {
        if (this.#spellings.size === 0) return chunk;
        const text = held + chunk.toString("latin1");
        let cut = this.#startOfUnfinished(text);
        let isClean = held === "";
        for (const { index, 0: secret } of text.matchAll(this.#compiled())) {
          if (index < cut) cut = Math.max(cut, index + secret.length);
          isClean = false;
        }
        held = text.slice(cut);
        return isClean ? chunk.subarray(0, cut) : Buffer.from(this.redact(text.slice(0, cut)), "latin1");
      },
      end: () => Buffer.from(this.redact(held), "latin1"),
    };
  }

  /** Longest first, since one secret may begin with another. */
  #compiled(): RegExp {
    return (this.#pattern ??= new RegExp(
      [...this.#spellings]
        .toSorted((a, b) => b.length - a.length)
        .map((secret) => secret.replace(/[^\w]/g, "\\$&"))
        .join("|"),
      "g",
    ));
  }

  /** Where the text's end could be the start of a secret, or else its length. */
  #startOfUnfinished(text: string): number {
    let earliest = text.length;
    for (const secret of this.#spellings) {
      let at = text.indexOf(secret.charAt(0), text.length - secret.length + 1);
      while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(secret.charAt(0), at + 1);
      if (at >= 0) earliest = Math.min(earliest, at);
    }
    return earliest;
  }
}
