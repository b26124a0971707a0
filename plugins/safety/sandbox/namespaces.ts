import { spawn, type ChildProcess } from "node:child_process";
import { readdirSync } from "node:fs";
import type { Readable } from "node:stream";

const HELPER_ENV = { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" };

// Process 1 of the sandbox, which no command can kill. Each line of input names a process group to stop. The
// input closes when the session or tenon ends, however it ends, and the kernel kills whatever outlives this script.
const INIT = `
stop() {
  kill -s TERM -- "-$1" || kill -s TERM "$1" || return 0
  for pause in 0.01 0.04 0.15 0.3 0.5 0.5 0.5; do sleep "$pause"; kill -s 0 -- "-$1" || return 0; done
  kill -s KILL -- "-$1"
}
trap '' INT
echo ready; exec >/dev/null 2>&1
until (while read -r group; do (stop "$group" &); done; exit 0); do :; done
stop 1`;

// Outlives tenon, to clear up after a crash too. The files that it reads are the lists of a `CrashGuard`.
const KEEPER = `
scratch=$1; shift; "$@"
aside() { xargs -0 sh -c 'for path; do [ -e "$path" ] || [ -L "$path" ] && mv -T "$path" "$path.blocked-$$"; done' -; }
aside <"$scratch/absent"
xargs -0 -r sh -c 'find "$@" -name .git -prune -print0' - <"$scratch/roots" | grep -zvxFf "$scratch/known" |
  xargs -0 sh -c 'for git; do
    if [ -L "$git" ] || [ ! -d "$git" ]; then printf "%s\\0" "$git"
    else for name in config config.worktree commondir hooks; do printf "%s\\0" "$git/$name"; done; fi
  done' - | aside
rm -rf "$scratch" || { chmod -R u+rwx "$scratch"; rm -rf "$scratch"; }`;

/** The processes that are always there: process 1 and its reader. */
const OWN_PROCESSES = 2;

/** The process id that bubblewrap writes to its `--info-fd`. */
export function reportedPid(info: Readable): Promise<number> {
  return new Promise((resolve, reject) => {
    let text = "";
    info.on("error", reject).on("close", () => reject(new Error("the sandbox did not start")));
    info.on("data", (chunk: Buffer) => {
      const pid = /"child-pid": (\d+)\D/.exec((text += chunk.toString()))?.[1];
      if (pid) resolve(Number(pid));
    });
  });
}

/** Resolves at a helper's first output. Rejects with its complaint if it ends before that. */
export function ready(helper: ChildProcess): Promise<void> {
  return new Promise((resolve, reject) => {
    let errors = "";
    helper.stdin?.on("error", () => {});
    helper.stderr?.on("data", (chunk: Buffer) => (errors += chunk.toString()));
    helper.stdout?.once("data", () => resolve());
    helper.on("error", reject).once("close", () => reject(new Error(errors.trim().split("\n")[0])));
  });
}

/** The network, process ids and IPC that a session's commands share. Each command adds its own view of the files. */
export class Namespaces {
  readonly #keeper: ChildProcess;
  readonly #ended: Promise<unknown>;
  readonly #pid: number;

  static async open(bwrap: string, scratch: string): Promise<Namespaces> {
    const unshare = ["user", "net", "pid", "ipc"].map((name) => `--unshare-${name}`);
    const init = ["--dev-bind", "/", "/", "--proc", "/proc", "--as-pid-1", "--info-fd", "3", "/bin/sh", "-c", INIT];
    const keeper = spawn("/bin/sh", ["-c", KEEPER, "tenon-sandbox", scratch, bwrap, ...unshare, ...init], {
      cwd: "/",
      env: HELPER_ENV,
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    const pid = reportedPid(keeper.stdio[3] as Readable);
    pid.catch(() => {});
    await ready(keeper);
    return new Namespaces(keeper, await pid);
  }

  private constructor(keeper: ChildProcess, pid: number) {
    this.#keeper = keeper;
    this.#pid = pid;
    this.#ended = new Promise((resolve) => keeper.once("exit", resolve));
  }

  get #isOpen(): boolean {
    return this.#keeper.exitCode === null && this.#keeper.signalCode === null;
  }

  /** The arguments with which nsenter joins the user and network namespaces, and `others`. */
  enter(...others: string[]): string[] {
    if (!this.#isOpen) throw new Error("The session's sandbox has ended. Start tenon again to run commands.");
    return [`--target=${this.#pid}`, "--preserve-credentials", "--user", "--net", ...others, "--"];
  }

  stop(group: number): void {
    this.#keeper.stdin?.write(`${group}\n`);
  }

  hasProcesses(): boolean {
    try {
      return readdirSync(`/proc/${this.#pid}/root/proc`).filter(Number).length > OWN_PROCESSES;
    } catch {
      return this.#isOpen;
    }
  }

  async close(): Promise<void> {
    this.#keeper.stdin?.end();
    await this.#ended;
  }
}
