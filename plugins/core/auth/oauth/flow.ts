import type { Scope } from "tenon/plugin-api";
import type { OAuth } from "tenon/plugin-api/credentials";

/** What a way of signing in is given. */
export interface Flow {
  readonly oauth: OAuth;
  readonly scope: Scope;
  readonly signal: AbortSignal;
  readonly say: (text: string) => void;
  /** Shows an address, and opens it in a browser if that is wanted. */
  readonly visit: (url: URL) => void;
}
