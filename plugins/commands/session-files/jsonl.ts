import { messageOf, UsageError, type Validate } from "tenon/plugin-api";
import { isTooDeep, MAX_NESTING, TOO_DEEP } from "tenon/plugin-api/kit/limits";
import { carriedOver } from "tenon/plugin-api/kit/live-entries";
import { isRecord, tryParseJson } from "tenon/plugin-api/kit/records";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { StoredSession } from "tenon/plugin-api/session-library";
import type { Compaction, Entry } from "tenon/plugin-api/sessions";
import { bodyOf, isKnownType, recordOf, type FileRecord } from "./records.ts";
import { asWritten } from "./untrusted.ts";

const VERSION = 3;
const LATEST_TIME = Date.UTC(10_000, 0);

/** A file's head is its last line, so one always ends with the session's name, placed under the head. */
export function toJsonl({ info, entries, headId }: StoredSession): string {
  const time = (value: number): string => new Date(value).toISOString();
  const header = { type: "session", version: VERSION, id: info.id, timestamp: time(info.createdAt), cwd: info.cwd };
  const end = { type: "session_info", id: "head", parentId: headId, timestamp: time(info.updatedAt), name: info.name };
  return [header, ...entries.map(asWritten).map(recordOf), end].map((record) => `${JSON.stringify(record)}\n`).join("");
}

export interface Source {
  readonly file: string;
  readonly validate: Validate;
  readonly warn: (message: string) => void;
}

function refuse(where: string, problem: string): UsageError {
  return new UsageError(`${where}: ${problem}.`, {
    code: "bad_session_file",
    remedy: "It must be a session in the JSONL format of tenon, pi or msa. Nothing was imported.",
  });
}

function recordsIn(text: string, { file, warn }: Source): { record: FileRecord; where: string }[] {
  const lines = text.split("\n");
  return lines.flatMap((line, index) => {
    const [record, where] = [tryParseJson(line), `${file}:${index + 1}`];
    // The arguments of a call lie some levels down.
    if (isTooDeep(record, MAX_NESTING + 10)) throw refuse(where, `the line ${TOO_DEEP}`);
    if (isRecord(record)) return [{ record, where }];
    if (line.trim() === "") return [];
    // A writer that is killed leaves half a line, without its line feed.
    if (index === 0 || index < lines.length - 1) throw refuse(where, "the line is not a JSON object");
    warn(`${where}: the last line is cut off, and was left out.`);
    return [];
  });
}

/** Version 1 was a list, without ids. */
function asTree(record: FileRecord, index: number): FileRecord {
  const firstKeptEntryId = `line-${JSON.stringify(record["firstKeptEntryIndex"])}`;
  const links = { id: `line-${index + 1}`, parentId: index === 0 ? null : `line-${index}` };
  return { ...record, ...links, ...(record["type"] === "compaction" && { firstKeptEntryId }) };
}

export function fromJsonl(text: string, source: Source): StoredSession {
  const [first, ...lines] = recordsIn(text, source);
  const { type, version = 1, id, timestamp, cwd } = first?.record ?? {};
  if (type !== "session" || typeof id !== "string") throw refuse(source.file, "it has no session header");
  if (typeof version === "object" || Number(version) > VERSION)
    throw refuse(source.file, `its format is ${JSON.stringify(version)}; tenon reads 1 to ${VERSION}`);

  const tree = new TreeBuilder();
  const unknown = new Set<string>();
  for (const [index, { record, where }] of lines.entries()) {
    const linked = version === 1 ? asTree(record, index) : record;
    try {
      const problems = source.validate(linked, "entry");
      if (problems.length > 0) throw new Error(problems.join("; "));
      tree.add(linked);
      if (!isKnownType(linked["type"])) unknown.add(JSON.stringify(linked["type"]));
    } catch (error) {
      throw refuse(where, messageOf(error));
    }
  }
  if (unknown.size > 0)
    source.warn(
      `${source.file}: the model will not see entries of an unknown type: ${oneLine([...unknown].join(", "), 200)}`,
    );
  const { entries, headId, name } = tree;
  const createdAt = (typeof timestamp === "string" && Date.parse(timestamp)) || (entries[0]?.timestamp ?? 0);
  const updatedAt = entries.at(-1)?.timestamp ?? createdAt;
  const place = typeof cwd === "string" ? cwd : "";
  return { info: { id, project: place, cwd: place, name, preview: "", createdAt, updatedAt }, entries, headId };
}

class TreeBuilder {
  readonly entries: Entry[] = [];
  headId: string | null = null;
  name: string | undefined;
  /** For each id in the file, the entry that its children hang from. A name is no entry here. */
  readonly #standsFor = new Map<unknown, string | null>([[null, null]]);
  readonly #byId = new Map<string | null, Entry>();

  add(record: FileRecord): void {
    const id = String(record["id"]);
    const parentId = this.#standsFor.get(record["parentId"]);
    const timestamp = Date.parse(String(record["timestamp"]));
    if (parentId === undefined) throw new Error(`its parent ${String(record["parentId"])} is not on an earlier line`);
    if (this.#standsFor.has(id)) throw new Error(`the id ${id} is used twice`);
    if (!(timestamp >= 0 && timestamp < LATEST_TIME)) throw new Error("its timestamp is not a date from 1970 to 9999");
    if (record["type"] === "session_info") this.name = record["name"] as string | undefined;
    else this.#push(this.#withCarried({ ...bodyOf(record, timestamp), id, parentId, timestamp }));
    this.headId = record["type"] === "session_info" ? parentId : id;
    this.#standsFor.set(id, this.headId);
  }

  #push(entry: Entry): void {
    this.entries.push(entry);
    this.#byId.set(entry.id, entry);
  }

  #withCarried(entry: Entry): Entry {
    if (entry.type !== "compaction") return entry;
    const before = this.#standsFor.get(entry.firstKeptEntryId);
    const path = this.#pathAbove(entry, before);
    const found = path.findIndex(({ id }) => id === before);
    // If the first kept line was a name, what follows it is kept.
    const at = found < 0 ? path.length : found + (before === entry.firstKeptEntryId ? 0 : 1);
    return { ...entry, firstKeptEntryId: path[at]?.id ?? null, carried: carriedOver(path.slice(0, at)) };
  }

  /** The path to an entry's parent. Above `kept`, what an earlier compaction dropped is left out. */
  #pathAbove(entry: Entry, kept: string | null | undefined): Entry[] {
    const path: Entry[] = [];
    let isAbove = !kept;
    let earlier: Compaction | undefined;
    for (let at = this.#byId.get(entry.parentId); at; at = this.#byId.get(at.parentId)) {
      path.push(at);
      if (isAbove && at.type === "compaction") earlier ??= at;
      if (earlier && (earlier.firstKeptEntryId ?? at.id) === at.id) break;
      isAbove ||= at.id === kept;
    }
    return [...(earlier?.carried ?? []).flatMap((id) => this.#byId.get(id) ?? []), ...path.toReversed()];
  }
}
