import { messageOf } from "../errors.ts";
import { parseYaml } from "./yaml.ts";

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^(?:---|\.\.\.)[ \t]*(?:\n|$)/m;
const KEY_LINE = /^["']?([\w.-]+)["']?[ \t]*:(.*)/s;
const BLOCK_HEADER = /^[|>][+-]?\d?[ \t]*\n/;
const SIMPLY_QUOTED = /^"[^"\\]*"$|^'[^']*'$/;

/** `exclude-tools`, `excludeTools` and `exclude_tools` are one key. */
export const foldKey = (key: string): string => key.toLowerCase().replace(/[-_]/g, "");

function valueOf(source: string): unknown {
  const { value, faults } = parseYaml(source, "it", "failsafe");
  if (faults[0]) throw new Error(faults[0].message);
  return value;
}

const isYamlList = (source: string): boolean => /^[[-]/.test(source.replace(/#.*/g, "").trimStart());

/**
 * A Markdown file's YAML header. People write `description: Use for: x`, which is not YAML, so each value is read
 * on its own and as what its key should hold. Loading the YAML library would double a start, so plain texts do without.
 */
export class FrontMatter {
  readonly body: string;
  readonly #sources = new Map<string, string>();

  /** It and the getters throw for what cannot be read. */
  constructor(given: string) {
    const text = given.replace(/\r\n?/g, "\n");
    const rest = text.slice(OPENING.exec(text)?.[0].length);
    const end = rest === text ? undefined : CLOSING.exec(rest);
    if (end === null) throw new Error("its front matter has no closing --- line");
    this.body = (end ? rest.slice(end.index + end[0].length) : text).trim();
    for (const entry of end
      ? rest
          .slice(0, end.index)
          .replace(/^#.*/gm, "")
          .split(/\n(?=[^\s-])/)
      : [])
      this.#add(entry);
  }

  /** Folded. */
  get keys(): string[] {
    return [...this.#sources.keys()];
  }

  /** On one line. Nothing if it is absent or blank. */
  text(key: string): string | undefined {
    const source = this.#sources.get(foldKey(key));
    return (source && scalar(source.trim()).replace(/\s+/g, " ").trim()) || undefined;
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    if (/^(true|yes|on|false|no|off)$/i.test(text)) return /^(true|yes|on)$/i.test(text);
    throw new Error(`${key} must be true or false, not ${text}`);
  }

  /** A YAML list, or words between commas or spaces. A key without a value is an empty list. */
  list(key: string): string[] | undefined {
    const source = this.#sources.get(foldKey(key));
    if (source === undefined) return undefined;
    if (!isYamlList(source)) return this.text(key)?.match(/(?:[^\s,(]|\([^()]*\))+/g) ?? [];
    try {
      const items = valueOf(source);
      if (Array.isArray(items) && items.every((item) => typeof item === "string")) return items;
    } catch (cause) {
      throw new Error(`${key} is not a valid list (${messageOf(cause)})`, { cause });
    }
    throw new Error(`${key} must be a list of names`);
  }

  /** A YAML list, or else one item that may hold spaces. */
  lines(key: string): string[] {
    const text = this.text(key);
    if (isYamlList(this.#sources.get(foldKey(key)) ?? "")) return this.list(key) ?? [];
    return text ? [text] : [];
  }

  #add(entry: string): void {
    if (entry.trim() === "") return;
    const [, key, source = ""] = KEY_LINE.exec(entry) ?? [];
    if (key === undefined)
      throw new Error(`"${entry.trim().split("\n")[0]}" in its front matter must start a line with "key:"`);
    if (this.#sources.has(foldKey(key))) throw new Error(`its front matter has ${key} twice`);
    this.#sources.set(foldKey(key), source);
  }
}

function scalar(source: string): string {
  if (BLOCK_HEADER.test(source)) return source.replace(BLOCK_HEADER, "");
  if (SIMPLY_QUOTED.test(source)) return source.slice(1, -1);
  if (!/^["']/.test(source)) return source.replace(/(^|\s)#\s.*/g, "");
  try {
    const value = valueOf(source);
    return typeof value === "string" ? value : source;
  } catch {
    return source;
  }
}
