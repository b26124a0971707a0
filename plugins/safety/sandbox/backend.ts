import { join } from "node:path";
import type { Environment } from "tenon/plugin-api";
import { entryAt, followLinks } from "tenon/plugin-api/kit/links";
import { isInside } from "tenon/plugin-api/kit/paths";
import type { ProcessSpec } from "tenon/plugin-api/processes";
import type { Egress, EgressProxy, Wrapped } from "tenon/plugin-api/sandbox";

/** What one command may do with files, as real paths that exist. The rest can be read. The longest path decides. */
export interface Policy {
  readonly writable: readonly string[];
  readonly readOnly: readonly string[];
  readonly hidden: readonly string[];
  /** Directories that stay writable but cannot be moved, since they lead to something guarded. */
  readonly pinned: readonly string[];
  /** Paths that do not exist, and that no command may make. */
  readonly absent: readonly string[];
}

export interface Launch extends Omit<Wrapped, "finish"> {
  /** Closes the descriptors. */
  readonly release?: () => void;
}

export type Listen = (address: Parameters<EgressProxy["listen"]>[1]) => ReturnType<EgressProxy["listen"]>;

/** One session's sandbox on one platform. */
export interface CrashGuard {
  /** Set aside if they exist. */
  readonly absent: readonly string[];
  /** Under these, each `.git` that is not `known` loses its settings and hooks. */
  readonly roots: readonly string[];
  readonly known: readonly string[];
}

export interface Backend {
  /** The private directories, as commands see them. */
  readonly tmp: string;
  readonly cache: string;
  /** Opens the way to the proxy. `port` is where commands find it. */
  connect(listen: Listen): Promise<{ egress: Egress; port: number }>;
  forward(port: number): Promise<void>;
  wrap(spec: ProcessSpec, policy: Policy): Launch;
  /** Replaces what is to be undone if tenon dies. */
  guardAfterCrash?(guard: Partial<CrashGuard>): void;
  /** Whether a process of an earlier command may still be running. */
  hasProcesses(): boolean;
  /** Resolves when no process is left in it. */
  close(): Promise<void>;
}

export interface BackendOptions {
  /** An empty, private directory, which the backend removes when it ends. */
  readonly scratch: string;
  /** The project's private caches. */
  readonly cache: string;
  readonly find: (program: string) => string | undefined;
}

/** Why there is no sandbox. */
export class Unavailable extends Error {
  readonly remedy: string;

  constructor(reason: string, remedy: string) {
    super(reason);
    this.remedy = remedy;
  }
}

export const isWithin = (directories: readonly string[], path: string): boolean =>
  directories.some((directory) => isInside(directory, path));

export const real = (path: string): string => followLinks(path).path;

/** Looks for a program on the PATH, passing over whatever a command could have put there. */
export function findProgram(name: string, env: Environment, roots: readonly string[]): string | undefined {
  return (env["PATH"] ?? "/usr/bin:/bin")
    .split(":")
    .filter((directory) => directory.startsWith("/") && entryAt(join(directory, name)))
    .map((directory) => followLinks(join(directory, name)))
    .find(
      ({ path, links }) => entryAt(path)?.isFile() && ![path, ...links.keys()].some((step) => isWithin(roots, step)),
    )?.path;
}
