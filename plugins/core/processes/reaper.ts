import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Environment } from "tenon/plugin-api";
import { randomHex } from "tenon/plugin-api/kit/ids";

const PRUNE_EVERY_MS = 1000;

// Ends the process groups in $groups and, where there is a /proc, every process whose environment
// holds $mark, which finds those that left their group. It is shell so that it can outlive tenon.
const END_PROCESSES = `
send() {
  found=
  for group in $groups; do kill -s "$1" -- "-$group" && found=1; done
  for file in $(grep -lsaF -e "$mark" /proc/[0-9]*/environ); do
    pid=\${file#/proc/}
    kill -s "$1" "\${pid%/*}" && found=1
  done
  [ -n "$found" ]
}
send TERM || exit 0
for pause in 0.01 0.04 0.15 0.3 0.5 0.5 0.5; do
  sleep "$pause"
  send 0 || exit 0
done
send KILL
send KILL`;

const SWEEP = `mark=$1 groups=$2; ${END_PROCESSES}`;

// Nothing is ever written to the watcher's stdin. It closes when tenon ends, however tenon ends.
const WATCH = `mark=$1; read -r _; read -r groups <&3; rm -rf "$2"; ${END_PROCESSES}`;

/** Knows every process group that tenon has started, and sees to it that none is left behind. */
export class Reaper {
  /** A private directory that is removed when tenon ends. */
  readonly scratch = mkdtempSync(join(tmpdir(), "tenon-"));
  /** The variable that marks descendants. Its name is unique, so a tenon inside tenon keeps both marks. */
  readonly variable = `TENON_RUN_${randomHex(16)}`;
  /** An environment in which the system's own tools are found. */
  readonly helperEnv: Environment;
  readonly #groups = new Map<number, string>();
  readonly #list = openSync(join(this.scratch, "groups"), "w+");
  readonly #watcher: ChildProcess;
  #nextPrune: NodeJS.Timeout | undefined;

  constructor(env: Environment) {
    this.helperEnv = { PATH: `/usr/bin:/bin:${env["PATH"] ?? ""}` };
    this.#watcher = this.#shell(WATCH, [`${this.variable}=`, this.scratch], ["pipe", "ignore", "ignore", this.#list]);
    this.#watcher.unref();
  }

  /** `tag` is the mark's value in the group's environment. */
  add(group: number, tag: string): void {
    this.#groups.set(group, tag);
    this.#publish();
  }

  /** Forgets the groups that are empty, before the system can give their ids to someone else. */
  prune(): void {
    const empty = [...this.#groups.keys()].filter((group) => !isAlive(group));
    for (const group of empty) this.#groups.delete(group);
    if (empty.length > 0) this.#publish();
    // A group that has outlived its leader empties without any event.
    clearTimeout(this.#nextPrune);
    if (this.#groups.size > 0) this.#nextPrune = setTimeout(() => this.prune(), PRUNE_EVERY_MS).unref();
  }

  /** Ends all that is marked with a tag that starts with `prefix`. Waits only if a known group is alive. */
  async end(prefix: string): Promise<void> {
    this.prune();
    const groups = [...this.#groups].filter(([, tag]) => tag.startsWith(prefix)).map(([group]) => group);
    const sweep = this.#shell(SWEEP, [`${this.variable}=${prefix}`, groups.join(" ")], ["ignore", "ignore", "ignore"]);
    if (groups.length > 0) await once(sweep, "exit");
    this.prune();
  }

  /** Lets the watcher make its last sweep. */
  close(): void {
    this.prune();
    this.#groups.clear();
    this.#watcher.stdin?.destroy();
    closeSync(this.#list);
  }

  /** The watcher reads only the first line, so what is left of a longer list does no harm. */
  #publish(): void {
    writeSync(this.#list, `${[...this.#groups.keys()].join(" ")}\n`, 0);
  }

  #shell(script: string, args: readonly string[], stdio: ("pipe" | "ignore" | number)[]): ChildProcess {
    return spawn("/bin/sh", ["-c", script, "tenon-reaper", ...args], {
      cwd: "/",
      env: this.helperEnv,
      detached: true,
      stdio,
    });
  }
}

function isAlive(group: number): boolean {
  try {
    return process.kill(-group, 0);
  } catch {
    return false;
  }
}
