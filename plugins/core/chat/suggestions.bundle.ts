import fuzzysort from "fuzzysort";
import type { Scope } from "tenon/plugin-api";
import type { Suggestions } from "tenon/plugin-api/chat";
import { Files } from "tenon/plugin-api/files";
import { ripgrep } from "tenon/plugin-api/kit/ripgrep";
import { Processes } from "tenon/plugin-api/processes";
import { Slash } from "tenon/plugin-api/slash";
import type { ToolContext } from "tenon/plugin-api/tools";
import { Completions } from "tenon/plugin-api/ui";

const LIMIT = 50;
const MAX_FILES = 200_000;
const MENTION = /(?<![^\s(])@(?:"([^"\n]*)|([^\s"]*))$/;

/** Completes `/commands`, their arguments and `@files` in one session. */
export class Suggester {
  readonly #scope: Scope;
  /** Listed once for each mention. */
  #files: Promise<string[]> | undefined;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  async suggest(typed: string): Promise<Suggestions | undefined> {
    for (const entry of this.#scope.list(Completions).values()) {
      const found = await (await entry.load())(typed);
      if (found) return { ...found, isEager: false };
    }
    const tail = typed.slice(-300);
    const mention = MENTION.exec(tail);
    if (mention) return this.#mention(mention[1] ?? mention[2] ?? "", typed.length - tail.length + mention.index);
    this.#files = undefined;
    const [, name, args] = /^\/([^\s/]*)(?: (.*))?$/.exec(typed) ?? [];
    if (name === undefined) return undefined;
    const commands = await (await this.#scope.load(Slash)).list(this.#scope);
    if (args !== undefined) {
      const command = await commands.find((each) => each.name === name || each.aliases?.includes(name))?.load();
      const values = (await command?.complete?.(args, this.#scope)) ?? [];
      return {
        from: name.length + 2,
        isEager: false,
        items: values.slice(0, LIMIT).map((label) => ({ label, insert: label, sends: true })),
      };
    }
    const spellings = commands.flatMap((command) =>
      [command.name, ...(name ? (command.aliases ?? []) : [])].map((word) => ({ word, command })),
    );
    const ranked = name
      ? fuzzysort.go(name, spellings, { key: "word", threshold: 0.4 }).map(({ obj }) => obj)
      : spellings;
    const items = ranked.map(({ word, command: { args: hint, description } }) => ({
      label: `/${word}`,
      detail: [description, hint].filter(Boolean).join("  "),
      insert: `/${word} `,
      sends: word === name || !hint?.startsWith("<"),
    }));
    return { from: 0, isEager: ranked[0]?.word.startsWith(name) ?? false, items };
  }

  async #mention(query: string, from: number): Promise<Suggestions> {
    const files = await (this.#files ??= this.#listFiles());
    const paths = query
      ? fuzzysort.go(query, files, { limit: LIMIT }).map(({ target }) => target)
      : files.slice(0, LIMIT);
    const items = paths.map((label) => ({ label, insert: /\s/.test(label) ? `@"${label}" ` : `@${label} ` }));
    return { from, items, isEager: paths[0] !== query };
  }

  /** Shallow ones first. */
  async #listFiles(): Promise<string[]> {
    const byDepth: string[][] = [];
    let count = 0;
    const onLine = (file: string): boolean => {
      (byDepth[file.split("/").length] ??= []).push(file);
      return ++count < MAX_FILES;
    };
    const context = { scope: this.#scope, signal: AbortSignal.timeout(10_000) } as ToolContext;
    await Promise.all([this.#scope.load(Files), this.#scope.load(Processes)]);
    // Whatever was listed before a failure is still of use.
    await ripgrep({ args: ["--files"], path: ".", glob: undefined, onLine }, context).catch(() => {});
    return byDepth.flatMap((files) => files.toSorted());
  }
}
