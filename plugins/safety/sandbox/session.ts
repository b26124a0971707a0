import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Host, messageOf, TenonError, type Scope } from "tenon/plugin-api";
import { entryAt } from "tenon/plugin-api/kit/links";
import { isInside } from "tenon/plugin-api/kit/paths";
import { NOT_SECRET, SECRET_FILES } from "tenon/plugin-api/kit/secret-files";
import { Permissions, type GuardedPaths } from "tenon/plugin-api/permissions";
import type { ProcessSpec } from "tenon/plugin-api/processes";
import { EgressProxy, type Egress, type Wrapped } from "tenon/plugin-api/sandbox";
import { ToolResult } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import { findProgram, isWithin, real, Unavailable, type Backend, type BackendOptions } from "./backend.ts";
import { openBubblewrap } from "./bubblewrap.ts";
import { confinedEnvironment } from "./environment.ts";
import { explainFailure } from "./notes.ts";
import { privateCache, userHome } from "./places.ts";
import { openSeatbelt } from "./seatbelt.ts";
import { Warden } from "./warden.ts";

const BACKENDS: Partial<Record<string, (options: BackendOptions) => Promise<Backend>>> = {
  linux: openBubblewrap,
  darwin: openSeatbelt,
};

const refusal = (message: string): TenonError => new TenonError(message, { code: "spawn_failed" });

/** The sandbox that one session's commands share. */
export class SessionSandbox {
  readonly #scope: Scope;
  readonly #backend: Backend;
  readonly #warden: Warden;
  readonly #ports = new Map<number, Promise<void>>();
  /** What was undone between commands, to be told with the next. */
  readonly #untold: string[] = [];
  #proxy: Promise<{ egress: Egress; port: number }> | undefined;
  #running = 0;
  /** Whether a command may have changed files since the last sweep. */
  #isActive = false;
  #isClosed = false;

  /** Rejects with `Unavailable` if commands cannot be confined. */
  static async open(scope: Scope): Promise<SessionSandbox> {
    const [{ env }, { roots }, openBackend] = [scope.use(Host), scope.use(Workspace), BACKENDS[process.platform]];
    if (!openBackend)
      throw new Unavailable(`There is no sandbox for ${process.platform}.`, "Run tenon in WSL 2 or a container.");
    const wide = roots.find((root) => isInside(root, userHome(scope)));
    if (wide)
      throw new Unavailable(
        `The workspace ${wide} holds your whole home directory.`,
        "Start tenon in a project's directory.",
      );
    let scratch: string | undefined;
    try {
      scratch = real(mkdtempSync(join(tmpdir(), "tenon-box-")));
      const warden = new Warden(scope, scratch);
      const backend = await openBackend({
        scratch,
        cache: privateCache(scope),
        find: (name) => findProgram(name, env, roots),
      });
      return new SessionSandbox(scope, backend, warden);
    } catch (error) {
      if (scratch) rmSync(scratch, { recursive: true, force: true });
      if (error instanceof Unavailable) throw error;
      throw new Unavailable(
        `The sandbox cannot be set up: ${messageOf(error)}.`,
        "See that TMPDIR and TENON_HOME can be written.",
      );
    }
  }

  private constructor(scope: Scope, backend: Backend, warden: Warden) {
    this.#scope = scope;
    this.#backend = backend;
    this.#warden = warden;
    scope.onDispose(() => this.#close());
    // What a tool writes with the user's approval is not taken for the work of a command in the background.
    scope.on(ToolResult, ({ call, output }) => {
      for (const effect of output.isError ? [] : call.effects) if (effect.kind === "write") warden.approve(effect.path);
    });
  }

  async wrap(spec: ProcessSpec): Promise<Wrapped | undefined> {
    const { paths = [], ports = [], unsandboxed } = spec.confine ?? {};
    if (unsandboxed) return undefined;
    this.#check(spec, paths);
    // The proxy's relay is a process, which starts while the workspace is walked.
    const connecting = this.#connect();
    connecting.catch(() => {});
    const [guarded] = await Promise.all([this.#guarded(), ...ports.map((port) => this.#forward(port))]);
    const wasActive = this.#isActive;
    this.#isActive = true;
    this.#running++;
    try {
      if (wasActive) this.#untold.push(...(await this.#warden.sweep()));
      else this.#warden.forget();
      const policy = await this.#warden.policy(guarded, paths);
      const proxy = await connecting;
      this.#backend.guardAfterCrash?.(this.#warden.crashGuard);
      const env = confinedEnvironment(spec, this.#backend, proxy?.port);
      const { release, ...launch } = this.#backend.wrap({ ...spec, env }, policy);
      const finish = async (failure = ""): Promise<string[]> => {
        release?.();
        const refusals = proxy?.egress.takeRefusals() ?? [];
        return [...(refusals.length > 0 ? refusals : explainFailure(failure, policy)), ...(await this.#finish())];
      };
      return { ...launch, finish };
    } catch (error) {
      this.#running--;
      throw error;
    }
  }

  /** Inside the sandbox these would be only a line of the wrapper's output. */
  #check({ argv: [program], cwd, env }: ProcessSpec, paths: readonly string[]): void {
    const directories = program.includes("/") ? ["."] : (env?.["PATH"] ?? "/usr/bin:/bin").split(":");
    if (!directories.some((directory) => entryAt(resolve(cwd, directory, program)))) {
      throw refusal(`Cannot start ${program} in ${cwd}: it is not installed, or not on the PATH.`);
    }
    for (const path of paths) {
      if (
        isInside(real(this.#scope.use(Host).home), path) ||
        path === "/" ||
        isWithin(["/proc", "/sys", "/dev"], path)
      ) {
        throw refusal(`access.paths cannot open ${path}. Use access.unsandboxed.`);
      }
      if (real(path) !== path) throw refusal(`${path} has become a link since it was allowed.`);
      if (!entryAt(path) && !isWithin(this.#scope.use(Workspace).roots, path)) {
        throw refusal(`${path} does not exist. In access.paths, name the directory that is to hold it.`);
      }
    }
  }

  async #guarded(): Promise<GuardedPaths> {
    if (!this.#scope.has(Permissions)) return { read: SECRET_FILES, ruled: [], write: [], except: NOT_SECRET };
    return (await this.#scope.load(Permissions)).guarded(this.#scope);
  }

  async #connect(): Promise<{ egress: Egress; port: number } | undefined> {
    const scope = this.#scope;
    if (!scope.has(EgressProxy)) return undefined;
    return (this.#proxy ??= this.#backend.connect(async (address) =>
      (await scope.load(EgressProxy)).listen(scope, address),
    ));
  }

  async #forward(port: number): Promise<void> {
    if (!this.#ports.has(port)) this.#ports.set(port, this.#backend.forward(port));
    try {
      await this.#ports.get(port);
    } catch (error) {
      this.#ports.delete(port);
      throw refusal(`The command was not run, since port ${port} cannot be forwarded: ${messageOf(error)}`);
    }
  }

  async #finish(): Promise<string[]> {
    if (this.#isClosed) return [];
    const isLast = !this.#backend.hasProcesses();
    const undone = await this.#warden.sweep();
    if (--this.#running === 0 && isLast && !this.#isClosed) {
      this.#isActive = false;
      this.#backend.guardAfterCrash?.({});
    }
    return [...this.#untold.splice(0), ...undone];
  }

  async #close(): Promise<void> {
    this.#isClosed = true;
    // The sweep below takes less from a new repository.
    if (this.#isActive) this.#backend.guardAfterCrash?.({ absent: this.#warden.crashGuard.absent });
    await this.#backend.close();
    for (const note of this.#isActive ? await this.#warden.sweep() : []) this.#scope.use(Host).warn(note);
    this.#warden.close();
  }
}
