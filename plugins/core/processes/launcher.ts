import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { codeOf, messageOf, TenonError, type Environment, type Scope } from "tenon/plugin-api";
import type { Exit, LoggedSpec, Piped, Processes, ProcessSpec, Running } from "tenon/plugin-api/processes";
import { OWN_SECRET, type Redaction } from "tenon/plugin-api/redaction";
import type { Job, Wrapped } from "tenon/plugin-api/sandbox";
import { withNotes, withScopeEnvironment, wrap } from "./confine.ts";
import { OutputFile } from "./output-file.ts";
import { Pipes } from "./pipes.ts";
import { Reaper } from "./reaper.ts";

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "it is not installed, or not on the PATH",
  E2BIG: "the command is too long. Put it in a file and run that",
};

interface Started extends Running {
  readonly child: ChildProcess;
  readonly wrapped: Wrapped | undefined;
}

/** Starts each process in a session of its own, where it has no terminal and its group can be signalled. */
export class Launcher implements Processes {
  readonly #env: Environment;
  readonly #reaper: Reaper;
  readonly #pipes: Pipes;
  readonly #redaction: Redaction | undefined;
  readonly #owners = new WeakMap<Scope, string>();
  #counter = 0;

  constructor(env: Environment, redaction: Redaction | undefined) {
    this.#redaction = redaction;
    // Reading process.env is slow, so it is copied once.
    this.#env = Object.fromEntries(Object.entries(env).filter(([name]) => !OWN_SECRET.test(name)));
    this.#reaper = new Reaper(env);
    this.#pipes = new Pipes(this.#reaper.scratch, this.#reaper.helperEnv);
  }

  async run(spec: LoggedSpec): Promise<Running> {
    const file = new OutputFile(spec.outputFile, spec.onOutput);
    const redactor = this.#redaction?.stream();
    const pipe = this.#pipes.open((chunk) => file.write(redactor?.write(chunk) ?? chunk));
    const finish = (): void => {
      pipe.finish();
      if (redactor) file.write(redactor.end());
      try {
        file.close();
      } catch (cause) {
        throw new TenonError(`The command ran, but its output could not be saved: ${messageOf(cause)}`, {
          code: "storage_failed",
          cause,
        });
      }
    };
    try {
      const { pid, exit, wrapped } = await this.#start(spec, ["ignore", pipe.writeEnd, pipe.writeEnd]);
      return { pid, exit: withNotes(exit.finally(finish), wrapped, () => file.end) };
    } catch (error) {
      finish();
      throw error;
    }
  }

  async spawn(spec: ProcessSpec): Promise<Piped> {
    const { pid, exit, child, wrapped } = await this.#start(spec, ["pipe", "pipe", "pipe"]);
    const { stdin, stdout, stderr } = child as Pick<Piped, "stdin" | "stdout" | "stderr">;
    // A process that exits without reading is no fault of the writer's.
    return { pid, exit: withNotes(exit, wrapped), stdin: stdin.on("error", () => {}), stdout, stderr };
  }

  close(): void {
    this.#reaper.close();
  }

  async #start(spec: ProcessSpec, streams: ("pipe" | "ignore" | number)[]): Promise<Started> {
    const { cwd, owner, signal } = spec;
    signal?.throwIfAborted();
    const tag = `${this.#tagOf(owner)}${this.#counter++}.`;
    const inherited = { ...spec, env: { ...this.#env, ...spec.env, [this.#reaper.variable]: tag } };
    const plain = spec.confine ? await withScopeEnvironment(inherited) : inherited;
    const wrapped = spec.confine && (await wrap(plain));
    const { argv, env } = wrapped ?? plain;
    try {
      signal?.throwIfAborted();
      const stdio = [...streams, ...(wrapped?.descriptors ?? [])];
      const child = spawn(argv[0], argv.slice(1), { cwd, env, stdio, detached: true });
      if (child.pid === undefined) throw (await once(child, "error"))[0];
      const job = wrapped?.jobOf?.(child);
      if (!job) this.#reaper.add(child.pid, tag);
      const exit = this.#exitOf(child, tag, spec, job);
      return { pid: job ? (await job).id : child.pid, exit, child, wrapped };
    } catch (cause) {
      await wrapped?.finish();
      signal?.throwIfAborted();
      const why = CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause);
      throw new TenonError(`Cannot start ${spec.argv[0]} in ${cwd}: ${why}.`, { code: "spawn_failed", cause });
    }
  }

  #exitOf(child: ChildProcess, tag: string, { owner, signal }: ProcessSpec, job?: Promise<Job>): Promise<Exit> {
    const stop = (): void => {
      void this.#reaper.end(tag);
      void job?.then(
        (started) => started.stop(),
        () => {},
      );
    };
    signal?.addEventListener("abort", stop);
    const forget = job && owner.onDispose(stop);
    return new Promise((resolve) => {
      child.once("exit", (code, killedBy) => {
        signal?.removeEventListener("abort", stop);
        forget?.();
        this.#reaper.prune();
        resolve({ code, signal: killedBy });
      });
    });
  }

  #tagOf(owner: Scope): string {
    const known = this.#owners.get(owner);
    if (known !== undefined) return known;
    const tag = `${this.#counter++}.`;
    owner.onDispose(() => this.#reaper.end(tag));
    this.#owners.set(owner, tag);
    return tag;
  }
}
