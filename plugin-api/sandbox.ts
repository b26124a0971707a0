import type { ChildProcess } from "node:child_process";
import type { Environment } from "./host.ts";
import type { ProcessSpec } from "./processes.ts";
import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";
import type { NetEffect } from "./tools.ts";

/** What one command may do beyond the sandbox's usual limits. The guards see it in the command's effect. */
export interface Access {
  /** Further files or directories to read and write. */
  readonly paths?: readonly string[];
  /** Ports of the session's private loopback to offer on the machine's own. */
  readonly ports?: readonly number[];
  /** No sandbox at all. */
  readonly unsandboxed?: boolean;
}

export type SandboxStatus =
  | { readonly active: true }
  | { readonly active: false; readonly reason: string; readonly remedy: string };

/** A process group inside the sandbox. */
export interface Job {
  /** As the session's other commands see it. */
  readonly id: number;
  /** SIGTERM, then SIGKILL after two seconds. */
  stop(): void;
}

/** What to start in place of a process, so that it runs in the sandbox. */
export interface Wrapped {
  readonly argv: ProcessSpec["argv"];
  /** The whole environment. */
  readonly env: Environment;
  /** The descriptors from 3 on. */
  readonly descriptors: readonly (number | "pipe")[];
  /** Present if the process gets a group of its own. Its wrapper must then be left to end by itself. */
  jobOf?(wrapper: ChildProcess): Promise<Job>;
  /**
   * Call it once, when the process has ended or could not start. `failure` is the end of the output of one that
   * failed. Resolves to notes for the model: what the sandbox refused or undid.
   */
  finish(failure?: string): Promise<string[]>;
}

export interface Sandbox {
  /**
   * Whether a session's commands are confined. Once this has said so, a command that cannot be confined
   * fails; it never runs without the sandbox. It is not active under `--yolo`.
   */
  status(scope: Scope): Promise<SandboxStatus>;
  /**
   * For the processes service. `spec.env` is the whole environment here. Resolves to nothing if the sandbox
   * is not active, and rejects in that case under `--sandbox`.
   */
  wrap(spec: ProcessSpec): Promise<Wrapped | undefined>;
}

export const Sandbox = defineService<Sandbox>("sandbox");

export interface Egress {
  /** Why connections were refused since this was last asked, one sentence for each host. */
  takeRefusals(): string[];
}

/** Resolves to a sentence that refuses the connection, or to nothing. `signal` aborts when the client gives up. */
export type ConnectionJudge = (effect: NetEffect, signal: AbortSignal) => Promise<string | undefined>;

/** The sandbox's only way out: an HTTP proxy that connects to the hosts that `Permissions` allows. */
export interface EgressProxy {
  /** Serves a session on a Unix socket's path or on a loopback port, until the scope ends. `judge` replaces the rules for commands. */
  listen(
    scope: Scope,
    address: { readonly path: string } | { readonly port: number },
    judge?: ConnectionJudge,
  ): Promise<Egress & { readonly port?: number }>;
}

export const EgressProxy = defineService<EgressProxy>("egressProxy");
