// What a server offers, and the copy on disk that lets a session declare tools before the server has started.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { JsonSchema } from "tenon/plugin-api";
import { tryParseJson } from "tenon/plugin-api/kit/records";
import { replaceFile } from "tenon/plugin-api/kit/replace-file";
import { oneLine } from "tenon/plugin-api/kit/text";

export interface ListedTool {
  /** The server's name for it. */
  readonly name: string;
  /** The model's. */
  readonly alias: string;
  readonly description: string;
  readonly input: JsonSchema;
  readonly output?: JsonSchema | undefined;
  readonly annotations?: Readonly<Record<string, unknown>> | undefined;
  /** The server's name for each argument that the model knows by another. */
  readonly renamed?: Readonly<Record<string, string>> | undefined;
}

export interface ListedPrompt {
  readonly name: string;
  readonly description?: string | undefined;
  readonly arguments?: readonly { readonly name: string; readonly required?: boolean | undefined }[] | undefined;
}

export interface Listing {
  readonly protocolVersion: string;
  readonly instructions?: string | undefined;
  readonly tools: readonly ListedTool[];
  readonly prompts: readonly ListedPrompt[];
  readonly hasResources: boolean;
  /** Which tools were left out, and why. */
  readonly notes: readonly string[];
}

export const summaryOf = (text = ""): string => oneLine(text.trim().split("\n", 1).join("").replace(/^#+/, ""), 120);

const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8") : "");

/** The summary has a file of its own, so that the prompt needs no list read. A missing or damaged file is no loss. */
export class ListingCache {
  readonly #stem: string;

  constructor(home: string, id: string) {
    this.#stem = join(home, "cache", "mcp-1", id);
  }

  summary(): string {
    return summaryOf(textOf(`${this.#stem}.txt`));
  }

  read(): Listing | undefined {
    const listing = tryParseJson(textOf(`${this.#stem}.json`)) as Listing | undefined;
    return Array.isArray(listing?.tools) ? listing : undefined;
  }

  write(listing: Listing): void {
    mkdirSync(dirname(this.#stem), { recursive: true, mode: 0o700 });
    replaceFile(`${this.#stem}.json`, JSON.stringify(listing), 0o600);
    if (listing.instructions || this.summary())
      replaceFile(`${this.#stem}.txt`, summaryOf(listing.instructions), 0o600);
  }
}
