// Spares a start the hashing of a project whose files nobody has touched since they were last hashed.
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";

/** A file system's clock may tick this slowly, and a second write within a tick leaves the times as they were. */
const TICK_MS = 2000;

/** How files stood at one moment. It holds the inode and the change time, which no program can set back. */
export class Stamps {
  readonly #file: string;
  readonly #text: string;
  readonly #isSettled: boolean;

  /** Take them before the files are read. `hash` is what their content is expected to give. */
  constructor(home: string, project: string, files: readonly string[], hash: string) {
    const settledBefore = Date.now() - TICK_MS;
    let [text, latest] = ["", 0];
    for (const file of files) {
      const { dev, ino, size, mtimeMs, ctimeMs } = statSync(file);
      text += `${file}\0${dev} ${ino} ${size} ${mtimeMs} ${ctimeMs}\0`;
      latest = Math.max(latest, ctimeMs);
    }
    this.#file = join(home, "cache", `trust-${crc32(project).toString(16)}`);
    // With the hash last, a file that was cut short matches nothing.
    this.#text = text + hash;
    this.#isSettled = latest < settledBefore;
  }

  areKnown(): boolean {
    try {
      return readFileSync(this.#file, "utf8") === this.#text;
    } catch {
      return false;
    }
  }

  /** Call it once the content has given the hash. */
  keep(): void {
    if (!this.#isSettled) return;
    try {
      mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
      writeFileSync(this.#file, this.#text, { mode: 0o600 });
    } catch {
      // A read-only home costs speed and nothing else.
    }
  }
}
