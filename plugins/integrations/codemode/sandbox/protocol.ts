// What tenon and the worker process say to each other, as lines of JSON.

export const LIMITS = {
  memoryMb: 256,
  outputCharacters: 16_777_216,
  outputItems: 100_000,
  calls: 10_000,
  /** Of all that a script sends, which tenon may have to hold at once. */
  sentCharacters: 134_217_728,
  /** The characters of a call that is sent without waiting. */
  unwaitedCall: 2048,
  storeValue: 262_144,
  storeTotal: 1_048_576,
};

export interface Start {
  readonly type: "start";
  readonly code: string;
  readonly computeMs: number;
  readonly tools: readonly { readonly name: string; readonly description?: string }[];
  /** The values are JSON. */
  readonly store: Readonly<Record<string, string>>;
}

export interface Reply {
  readonly type: "reply";
  readonly id: number;
  readonly value?: unknown;
  readonly error?: string;
}

export interface Output {
  readonly type: "text" | "console" | "image";
  readonly text: string;
}

export interface Call {
  readonly type: "call";
  readonly id: number;
  readonly method: string;
  readonly args: readonly unknown[];
}

export interface End {
  readonly type: "end";
  readonly error?: string | undefined;
  /** The keys that the script stored, as JSON, or deleted. */
  readonly changes?: readonly (readonly [key: string, json: string | null])[];
}

/** Follows `End` if the worker is fit for another script. If it is not, it ends itself. */
export interface Idle {
  readonly type: "idle";
}

export type FromWorker = Output | Call | End | Idle;

/** U+2028 and U+2029 are legal in JSON, but the readline of newer Nodes ends a line at them. */
export function asLine(json: string): string {
  return `${json.replace(/[\u2028\u2029]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`)}\n`;
}
