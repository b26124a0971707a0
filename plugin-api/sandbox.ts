import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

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

export interface Sandbox {
  /**
   * Whether a session's commands are confined. Once this has said so, a command that cannot be confined
   * fails; it never runs without the sandbox. It is not active under `--yolo`.
   */
  status(scope: Scope): Promise<SandboxStatus>;
}

export const Sandbox = defineService<Sandbox>("sandbox");

export interface Egress {
  /** Why connections were refused since this was last asked, one sentence for each host. */
  takeRefusals(): string[];
}

/** The sandbox's only way out: an HTTP proxy that connects to the hosts that `Permissions` allows. */
export interface EgressProxy {
  /** Serves a session on a Unix socket's path or on a loopback port, until the scope ends. */
  listen(
    scope: Scope,
    address: { readonly path: string } | { readonly port: number },
  ): Promise<Egress & { readonly port?: number }>;
}

export const EgressProxy = defineService<EgressProxy>("egressProxy");
