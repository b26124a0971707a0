import type { Manifest } from "tenon/plugin-api";
import type { Precompiled } from "./schemas.ts";

export interface Builtin {
  readonly manifest: Manifest;
  /** Imports the manifest's `main`. */
  readonly load?: () => Promise<unknown>;
}

/** What ships with the kernel: an index made by the build, or the source tree in tests. */
export interface Installation {
  readonly version: string;
  readonly builtins: readonly Builtin[];
  readonly validators: Precompiled;
  /** Every module of the plugin API, by the name that plugins import it under. */
  loadApi(): Promise<Record<string, unknown>>;
}
