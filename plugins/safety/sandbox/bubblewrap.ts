import { spawn } from "node:child_process";
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { messageOf } from "tenon/plugin-api";
import type { ProcessSpec } from "tenon/plugin-api/processes";
import type { Egress } from "tenon/plugin-api/sandbox";
import {
  Unavailable,
  type Backend,
  type BackendOptions,
  type CrashGuard,
  type Launch,
  type Listen,
  type Policy,
} from "./backend.ts";
import { CACHE, mountArguments } from "./mounts.ts";
import { Namespaces, ready, reportedPid } from "./namespaces.ts";
import { relayInside, relayOutside } from "./relay.ts";
import { seccompFilter } from "./seccomp.ts";

/** Above the ports that the kernel hands out, and that servers usually take. */
const PROXY_PORT = 61080;
const APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const NO_FILES: Policy = { writable: [], readOnly: [], hidden: [], pinned: [], absent: [] };

// Its own user namespace keeps a command out of the memory and the mounts of the session's other processes.
const CONFINE = ["--unshare-user", "--cap-drop", "ALL", "--new-session", "--seccomp", "4", "--info-fd", "5"];

interface Programs {
  readonly bwrap: string;
  readonly nsenter: string;
}

export async function openBubblewrap(options: BackendOptions): Promise<Backend> {
  const { scratch, find } = options;
  const [bwrap, nsenter, filter] = [find("bwrap"), find("nsenter"), seccompFilter()];
  if (!bwrap) throw new Unavailable("bubblewrap is not installed.", "Install the package bubblewrap.");
  if (!nsenter) throw new Unavailable("nsenter is not installed.", "Install the package util-linux.");
  if (!filter) throw new Unavailable(`There is no sandbox for ${process.arch}.`, "Run tenon in a container.");
  mkdirSync(join(scratch, "tmp"));
  writeFileSync(join(scratch, "mask"), "", { mode: 0 });
  writeFileSync(join(scratch, "filter"), filter);
  let backend: Bubblewrap | undefined;
  try {
    backend = new Bubblewrap(await Namespaces.open(bwrap, scratch), { bwrap, nsenter }, options);
    await backend.tryOut();
    return backend;
  } catch (error) {
    await backend?.close();
    const isAppArmor = existsSync(APPARMOR_SWITCH) && readFileSync(APPARMOR_SWITCH, "utf8").trim() === "1";
    throw new Unavailable(`bubblewrap cannot make a sandbox here (${messageOf(error)}).`, remedyFor(bwrap, isAppArmor));
  }
}

export function remedyFor(bwrap: string, isAppArmor: boolean): string {
  if (!isAppArmor) {
    return "Allow user namespaces: see the sysctl user.max_user_namespaces or, in a container, its seccomp profile.";
  }
  return `AppArmor restricts user namespaces. Save this as /etc/apparmor.d/bwrap, then run "sudo apparmor_parser -r /etc/apparmor.d/bwrap":
abi <abi/4.0>,
include <tunables/global>
profile bwrap "${bwrap}" flags=(unconfined) {
  userns,
}`;
}

class Bubblewrap implements Backend {
  readonly tmp = "/tmp";
  readonly cache = CACHE;
  readonly #namespaces: Namespaces;
  readonly #programs: Programs;
  readonly #options: BackendOptions;
  readonly #relays: (() => void)[] = [];

  constructor(namespaces: Namespaces, programs: Programs, options: BackendOptions) {
    this.#namespaces = namespaces;
    this.#programs = programs;
    this.#options = options;
  }

  async tryOut(): Promise<void> {
    const { argv, descriptors, release } = this.wrap({ argv: ["/bin/sh", "-c", "echo"], cwd: "/" }, NO_FILES);
    const child = spawn(argv[0], argv.slice(1), {
      cwd: "/",
      env: {},
      stdio: ["ignore", "pipe", "pipe", ...descriptors],
    });
    (child.stdio.at(-1) as Readable).resume();
    await ready(child).finally(release);
  }

  async connect(listen: Listen): Promise<{ egress: Egress; port: number }> {
    const path = this.#file("proxy");
    const from = { host: "127.0.0.1", port: PROXY_PORT };
    const [egress, stop] = await Promise.all([
      listen({ path }),
      relayInside(this.#programs.nsenter, this.#namespaces.enter(), from, { path }),
    ]);
    this.#relays.push(stop);
    return { egress, port: PROXY_PORT };
  }

  async forward(port: number): Promise<void> {
    const path = this.#file(`port-${port}`);
    this.#relays.push(await relayOutside(port, path));
    const to = { host: "localhost", port };
    this.#relays.push(await relayInside(this.#programs.nsenter, this.#namespaces.enter(), { path }, to));
  }

  wrap({ argv, cwd, env = {} }: Pick<ProcessSpec, "argv" | "cwd" | "env">, policy: Policy): Launch {
    const { bwrap, nsenter } = this.#programs;
    const enter = this.#namespaces.enter("--mount", "--pid", "--ipc");
    // The wrappers run unconfined, so the environment takes effect only inside: LD_PRELOAD could name the workspace.
    const variables = Object.entries(env).flatMap(([name, value]) =>
      value === undefined ? [] : ["--setenv", name, value],
    );
    const args = [
      ...CONFINE,
      ...mountArguments(policy, this.#options.scratch, this.#options.cache),
      ...variables,
      "--chdir",
      cwd,
    ];
    if (args.some((arg) => arg.includes("\0"))) throw new Error("A path or a variable holds a NUL character.");
    writeFileSync(this.#file("args"), `${args.join("\0")}\0`);
    const files = [openSync(this.#file("args"), "r"), openSync(this.#file("filter"), "r")];
    rmSync(this.#file("args"));
    return {
      argv: [nsenter, ...enter, bwrap, "--args", "3", "--", ...argv],
      env: {},
      descriptors: [...files, "pipe"],
      jobOf: async (wrapper) => {
        const id = await reportedPid(wrapper.stdio.at(-1) as Readable);
        return { id, stop: () => this.#namespaces.stop(id) };
      },
      release: () => files.forEach((file) => closeSync(file)),
    };
  }

  guardAfterCrash({ absent = [], roots = [], known = [] }: Partial<CrashGuard>): void {
    const list = (name: string, paths: readonly string[], end: string): void => {
      // ext4 takes a file that is emptied and written again to the disk at once, which a new file is spared.
      rmSync(this.#file(name), { force: true });
      writeFileSync(this.#file(name), paths.map((path) => path + end).join(""));
    };
    list("absent", absent, "\0");
    if (roots.length > 0) list("known", known, "\n");
    list("roots", roots, "\0");
  }

  hasProcesses(): boolean {
    return this.#namespaces.hasProcesses();
  }

  close(): Promise<void> {
    for (const stop of this.#relays) stop();
    return this.#namespaces.close();
  }

  #file(name: string): string {
    return join(this.#options.scratch, name);
  }
}
