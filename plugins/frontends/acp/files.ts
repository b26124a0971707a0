import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { accessSync, constants, mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "tenon/plugin-api";
import type { FileInfo, Files, FileState } from "tenon/plugin-api/files";
import { isInside } from "tenon/plugin-api/kit/paths";
import { decodeText } from "tenon/plugin-api/kit/text";
import { ignore, type Buffers } from "./editor.ts";

const MAX_BUFFER_BYTES = 4 * 1024 * 1024;
const KEPT_BUFFERS = 32;
const NOTICE_MS = 1000;
const RETRY_MS = 100;

const stateOf = (bytes: Buffer): FileState => ({ bytes, version: createHash("sha1").update(bytes).digest("hex") });

const isText = (bytes: Buffer): boolean => bytes.length <= MAX_BUFFER_BYTES && isUtf8(bytes) && !bytes.includes(0);

/** The workspace's text files as the editor has them, unsaved changes included. All else comes from the disk. */
export class EditorFiles implements Files {
  readonly saved: Files;
  readonly #buffers: Buffers;
  readonly #roots: readonly string[];
  /** What `stat` saw last, so that the reads which follow it agree with it and cost no request. */
  readonly #seen = new Map<string, Buffer | undefined>();
  #updates: Promise<unknown> = Promise.resolve();

  constructor(saved: Files, buffers: Buffers, roots: readonly string[]) {
    this.saved = saved;
    this.#buffers = buffers;
    this.#roots = roots;
  }

  resolve(path: string, cwd: string): Promise<string> {
    return this.saved.resolve(path, cwd);
  }

  list(path: string): ReturnType<Files["list"]> {
    return this.saved.list(path);
  }

  async stat(path: string): Promise<FileInfo | undefined> {
    const bytes = await this.#fetch(path);
    return bytes ? { kind: "file", size: bytes.length, version: stateOf(bytes).version } : this.saved.stat(path);
  }

  async read(path: string, start: number, length: number): Promise<Buffer> {
    const bytes = this.#seen.has(path) ? this.#seen.get(path) : await this.#fetch(path);
    return bytes?.subarray(start, start + length) ?? this.saved.read(path, start, length);
  }

  update(path: string, change: (current: FileState | undefined) => Buffer): Promise<string> {
    const done = this.#updates.then(async () => this.#update(await this.saved.resolve(path, "/"), change));
    this.#updates = done.catch(ignore);
    return done;
  }

  async #update(path: string, change: (current: FileState | undefined) => Buffer): Promise<string> {
    const [current, isOnDisk] = [await this.#fetch(path), (await this.saved.stat(path)) !== undefined];
    this.#seen.delete(path);
    if (!current && (isOnDisk || !this.#covers(path))) return this.saved.update(path, change);
    const content = change(current && stateOf(current));
    if (!this.#buffers.write || !isText(content)) {
      const version = await this.saved.update(path, () => content);
      return isText(content) ? stateOf(content).version : version;
    }
    try {
      if (isOnDisk) accessSync(path, constants.W_OK);
      mkdirSync(dirname(path), { recursive: true });
      await this.#buffers.write(path, content.toString());
    } catch (cause) {
      throw new Error(`The editor did not write ${path} (${messageOf(cause)}).`, { cause });
    }
    return stateOf(content).version;
  }

  #covers(path: string): boolean {
    return this.#roots.some((root) => isInside(root, path));
  }

  async #fetch(path: string): Promise<Buffer | undefined> {
    const bytes = this.#covers(path) ? await this.#buffer(path) : undefined;
    this.#seen.delete(path);
    const [oldest = ""] = this.#seen.keys();
    if (this.#seen.size >= KEPT_BUFFERS) this.#seen.delete(oldest);
    this.#seen.set(path, bytes);
    return bytes;
  }

  async #buffer(path: string): Promise<Buffer | undefined> {
    const info = await this.saved.stat(path);
    if (info && (info.kind !== "file" || info.size > MAX_BUFFER_BYTES)) return undefined;
    // Some editors call a missing file empty.
    if (!info) return this.#ask(path).then((text) => (text ? Buffer.from(text) : undefined));
    const onDisk = await this.saved.read(path, 0, info.size);
    // An editor would decode it somehow, and writing that back would damage it.
    if (!isText(onDisk)) return undefined;
    for (let waited = 0; ; waited += RETRY_MS) {
      const text = await this.#ask(path);
      if (text === undefined) return undefined;
      const bytes = Buffer.from(text);
      // An editor takes a moment to notice what a command has written, and an edit of its old text would undo that.
      const mayLag = Date.now() - statSync(path).mtimeMs < NOTICE_MS && decodeText(bytes) !== decodeText(onDisk);
      if (!mayLag || waited >= NOTICE_MS) return bytes;
      await sleep(RETRY_MS);
    }
  }

  #ask(path: string): Promise<string | undefined> {
    return this.#buffers.read(path).catch(ignore);
  }
}
