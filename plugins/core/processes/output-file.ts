import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

const CAP_BYTES = 16 * 1024 * 1024;
const TAIL_BYTES = 128 * 1024;
const PREVIEW_BYTES = 4096;
const PREVIEW_EVERY_MS = 100;

/** A command's output on disk: its first 16 MB as they come, and its end once it has finished. */
export class OutputFile {
  readonly #path: string;
  readonly #onPreview: ((tail: string) => void) | undefined;
  /** The latest bytes. When it is full, its end moves to the front. */
  #recent: Buffer = Buffer.alloc(0);
  #recentLength = 0;
  #total = 0;
  #fd: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #failure: unknown;

  constructor(path: string, onPreview: ((tail: string) => void) | undefined) {
    this.#path = path;
    this.#onPreview = onPreview;
  }

  write(chunk: Buffer): void {
    if (chunk.length === 0) return;
    if (this.#total < CAP_BYTES) this.#save(chunk.subarray(0, CAP_BYTES - this.#total));
    this.#total += chunk.length;
    this.#remember(chunk);
    if (this.#onPreview) this.#timer ??= setTimeout(() => this.#preview(), PREVIEW_EVERY_MS);
  }

  /** The end of the output so far. */
  get end(): string {
    return this.#tail(PREVIEW_BYTES).toString();
  }

  /** Throws if any of the output could not be saved. */
  close(): void {
    clearTimeout(this.#timer);
    const beyond = this.#total - CAP_BYTES;
    if (beyond > TAIL_BYTES) this.#save(Buffer.from(`\n[${beyond - TAIL_BYTES} bytes were not kept.]\n`));
    if (beyond > 0) this.#save(this.#tail(Math.min(beyond, TAIL_BYTES)));
    if (this.#fd !== undefined) closeSync(this.#fd);
    if (this.#failure) throw this.#failure;
  }

  #save(bytes: Buffer): void {
    if (this.#failure) return;
    try {
      if (this.#fd === undefined) mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      writeFileSync((this.#fd ??= openSync(this.#path, "w", 0o600)), bytes);
    } catch (error) {
      this.#failure = error;
    }
  }

  #remember(chunk: Buffer): void {
    if (this.#recentLength + chunk.length > this.#recent.length) {
      const kept = this.#tail(TAIL_BYTES);
      const size = Math.min(8 * TAIL_BYTES, 2 * (this.#recentLength + chunk.length));
      if (size > this.#recent.length) this.#recent = Buffer.allocUnsafe(size);
      this.#recentLength = kept.copy(this.#recent);
    }
    this.#recentLength += chunk.copy(this.#recent, this.#recentLength);
  }

  #tail(length: number): Buffer {
    return this.#recent.subarray(Math.max(0, this.#recentLength - length), this.#recentLength);
  }

  #preview(): void {
    this.#timer = undefined;
    this.#onPreview?.(this.end);
  }
}
