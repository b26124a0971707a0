import type { Awaitable, Scope } from "./scope.ts";
import { definePoint } from "./tokens.ts";

/** `fail` is for what stops ordinary work, and makes `tenon doctor` exit 1. */
export type Diagnosis =
  | { readonly status: "ok"; readonly text: string }
  | { readonly status: "warn" | "fail"; readonly text: string; readonly fix: string };

export interface Examination {
  /** It has a `Workspace` but no session. What is said through its `Host.warn` is reported too. */
  readonly scope: Scope;
  /** Without it, a check contacts no server, not even on this machine. */
  readonly network: boolean;
  readonly signal: AbortSignal;
}

/** The checks of `tenon doctor`, named by their subject. One that throws fails, with the error's remedy as its fix. */
export const DoctorChecks = definePoint<(examination: Examination) => Awaitable<readonly Diagnosis[]>>("doctorChecks");
