import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Host, messageOf, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { replaceFile } from "tenon/plugin-api/kit/replace-file";
import { pathKey } from "tenon/plugin-api/kit/project-data";
import { Workspace } from "tenon/plugin-api/workspace";

const KEPT = 1000;
/** A longer prompt is remembered only for this run. */
const MAX_STORED_LENGTH = 20_000;

function parsed(line: string): string[] {
  try {
    const value: unknown = JSON.parse(line);
    return typeof value === "string" ? [value] : [];
  } catch {
    // A line that a crash cut short.
    return [];
  }
}

/** What was sent from one workspace, oldest first. The file holds a JSON string on each line, and is read on first use. */
export class History {
  readonly #scope: Scope;
  readonly #file: string;
  #entries: string[] | undefined;

  constructor(scope: Scope) {
    this.#scope = scope;
    const name = pathKey(scope.use(Workspace).root);
    this.#file = join(scope.use(Host).home, "history", `${name}.jsonl`);
  }

  get entries(): string[] {
    return (this.#entries ??= this.#trying(() => this.#read()) ?? []);
  }

  add(text: string): void {
    if (this.entries.at(-1) === text) return;
    this.entries.push(text);
    if (text.length > MAX_STORED_LENGTH || this.#scope.use(Args).has("no-session")) return;
    this.#trying(() => {
      mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
      appendFileSync(this.#file, `\n${JSON.stringify(redacted(this.#scope, text))}`, { mode: 0o600 });
    });
  }

  #read(): string[] {
    const lines = existsSync(this.#file) ? readFileSync(this.#file, "utf8").split("\n") : [];
    if (lines.length > 2 * KEPT) replaceFile(this.#file, lines.slice(-KEPT).join("\n"));
    return lines.slice(-KEPT).flatMap(parsed);
  }

  #trying<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.#scope.use(Host).warn(`Cannot keep the history of prompts: ${messageOf(error)}`, error);
      return undefined;
    }
  }
}
