import type { Scope } from "tenon/plugin-api";
import type { McpServer } from "tenon/plugin-api/mcp";
import type { Listing } from "../listing.ts";

export type Params = Record<string, unknown>;

export interface Target {
  readonly name: string;
  readonly server: McpServer;
  /** The session's directory, and its workspace's root. */
  readonly cwd: string;
  readonly root: string;
}

export interface Caller {
  /** The server's questions go to this scope's user. */
  readonly scope: Scope;
  readonly signal: AbortSignal;
  readonly update?: (progress: string) => void;
}

export interface Connecting {
  readonly scope: Scope;
  /** Gives up the attempt. */
  readonly signal: AbortSignal;
  readonly onListing: (listing: Listing) => void;
  /** The link is of no more use. */
  readonly onLost: (error: unknown) => void;
}

/** A live connection. */
export interface Link {
  request(method: string, params: Params, caller: Caller): Promise<Params>;
  close(): Promise<void>;
}
