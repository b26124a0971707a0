import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import type { ScriptedReply } from "../../../fixtures/model/script.ts";
import { session } from "./corpus.ts";
import { playModel } from "./model.ts";

export const DIST = resolve(process.env.BENCH_DIST ?? join(import.meta.dirname, "../../../dist"));
export const TENON = join(DIST, "tenon.js");

/** A new home and project for one run. Code caches and checkpoints carry over, as they do for a user. */
export class Place {
  cwd: string;
  readonly home: string;
  readonly env: Record<string, string>;
  /** The interface that will do the job. */
  readonly through: string;
  readonly #scratch: string;

  constructor(scratch: string, through: string) {
    const root = join(scratch, "run");
    rmSync(root, { recursive: true, force: true });
    [this.#scratch, this.through] = [scratch, through];
    [this.cwd, this.home] = [join(root, "project"), join(root, ".tenon")];
    this.env = { PATH: process.env.PATH, HOME: root, TENON_HOME: this.home, TENON_FIND_LOCAL_SERVERS: "0" };
    for (const directory of [this.cwd, this.home]) mkdirSync(directory, { recursive: true });
    for (const name of ["cache", "checkpoints"]) {
      mkdirSync(join(scratch, name), { recursive: true });
      symlinkSync(join(scratch, name), join(this.home, name));
    }
  }

  write(name: string, content: string): string {
    const path = resolve(this.cwd, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  /** Moves to a project that is filled once for the whole sweep. */
  keep(name: string, fill: () => void): void {
    this.cwd = join(this.#scratch, name);
    if (!existsSync(this.cwd)) fill();
  }

  /** Runs tenon, untimed. */
  async prepare(args: readonly string[], replies?: readonly ScriptedReply[]): Promise<string> {
    const model = await playModel(replies);
    const running = promisify(execFile)(process.execPath, [TENON, ...model.args, ...args], {
      cwd: this.cwd,
      env: this.env,
    });
    running.child.stdin.end();
    return (await running.finally(model.close)).stdout;
  }

  /** Stores a session of this many entries, with no search index yet, and gives its id. */
  async session(entries: number): Promise<string> {
    const [store, copy] = [join(this.home, "sessions"), join(this.#scratch, `sessions-${entries}`)];
    if (existsSync(copy)) cpSync(copy, store, { recursive: true });
    else {
      await this.prepare(["sessions", "import", this.write("../in.jsonl", session(entries))]);
      cpSync(store, copy, { recursive: true });
    }
    return "sample";
  }
}
