import { execFileSync } from "node:child_process";
import { closeSync, constants, existsSync, mkdirSync, openSync, readSync, rmSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { join } from "node:path";
import { codeOf, type Environment } from "tenon/plugin-api";

const BATCH = 4;
const CHUNK_BYTES = 64 * 1024;
/** More than a pipe can hold, so all that the exited process wrote is read, yet a chatty child is no trap. */
const MAX_DRAIN_BYTES = 2 * 1024 * 1024;

export interface OutputPipe {
  /** For the child's stdout and stderr. */
  readonly writeEnd: number;
  /** Delivers what is still in the pipe. Later output, from children left running, is dropped. */
  finish(): void;
}

/**
 * Real pipes, made from reusable FIFOs. Node's own "pipes" are sockets, on which `> /dev/stderr` fails,
 * and two of them would lose the order of stdout and stderr.
 */
export class Pipes {
  readonly #directory: string;
  readonly #env: Environment;
  readonly #free: string[] = [];
  /** Each chunk is handled before the next is read, so all pipes can share one buffer. */
  readonly #buffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  #made = 0;

  constructor(directory: string, env: Environment) {
    this.#directory = directory;
    this.#env = env;
  }

  /** `onData` must not keep the chunk. */
  open(onData: (chunk: Buffer) => void): OutputPipe {
    const path = this.#take();
    const readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writeEnd = openSync(path, constants.O_WRONLY);
    let finished = false;
    const callback = (length: number): boolean => {
      if (!finished) onData(this.#buffer.subarray(0, length));
      return true;
    };
    const options = { fd: readEnd, writable: false, onread: { buffer: this.#buffer, callback } };
    const socket = new Socket(options as SocketConstructorOpts).on("error", () => {});
    return {
      writeEnd,
      finish: () => {
        closeSync(writeEnd);
        const isUnused = this.#drain(readEnd, callback);
        finished = true;
        if (isUnused) {
          socket.destroy();
          this.#free.push(path);
        } else {
          socket.unref();
          rmSync(path, { force: true });
        }
      },
    };
  }

  /** Returns whether every writer has closed the pipe. */
  #drain(fd: number, onRead: (length: number) => void): boolean {
    try {
      for (let total = 0; total < MAX_DRAIN_BYTES;) {
        const length = readSync(fd, this.#buffer);
        if (length === 0) return true;
        onRead(length);
        total += length;
      }
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
    }
    return false;
  }

  #take(): string {
    // A command may have emptied the temporary directory.
    for (let path = this.#free.pop(); path; path = this.#free.pop()) if (existsSync(path)) return path;
    const paths = Array.from({ length: BATCH }, () => join(this.#directory, `pipe-${this.#made++}`));
    mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    execFileSync("mkfifo", ["-m", "600", ...paths], { cwd: "/", env: this.#env });
    this.#free.push(...paths);
    return this.#take();
  }
}
