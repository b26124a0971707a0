export interface ErrorDetails {
  /** Stable and machine-readable, such as `unknown_flag`. */
  readonly code: string;
  /** What the user can do about it. */
  readonly remedy?: string | undefined;
  readonly cause?: unknown;
}

/** A failure that is shown to the user as it is, without a stack trace. */
export class TenonError extends Error {
  readonly code: string;
  readonly remedy: string | undefined;
  readonly exitCode: number = 1;

  constructor(message: string, { code, remedy, cause }: ErrorDetails) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.remedy = remedy;
  }
}

/** Wrong flags, settings or manifests. */
export class UsageError extends TenonError {
  override readonly exitCode: number = 2;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a Node, SQLite or tenon error. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** The message, followed by the remedy if there is one. */
export function explain(error: unknown): string {
  return error instanceof TenonError && error.remedy ? `${error.message}\n${error.remedy}` : messageOf(error);
}
