// Tokens are compared by name, so two copies of a contract module still meet.
// Their `types` field never holds a value; it carries the contract's types.

export interface Service<T> {
  readonly kind: "service";
  readonly name: string;
  readonly types?: T;
}

/** `Data` is the part of an entry that a manifest can hold, and so can be read without running code. */
export interface Point<Value extends Data, Data = unknown> {
  readonly kind: "point";
  readonly name: string;
  readonly types?: [Value, Data];
}

export interface Hook<Kind extends "notify" | "transform" | "guard", Payload> {
  readonly kind: Kind;
  readonly name: string;
  readonly types?: Payload;
}

export interface Setting<T> {
  readonly kind: "setting";
  readonly name: string;
  readonly types?: T;
}

export const defineService = <T>(name: string): Service<T> => ({ kind: "service", name });

export const definePoint = <Value extends Data, Data = unknown>(name: string): Point<Value, Data> => ({
  kind: "point",
  name,
});

/** Listeners observe. One that throws is reported. */
export const defineNotice = <T>(name: string): Hook<"notify", T> => ({ kind: "notify", name });

/** Each listener may return a replacement for the payload. One that throws is reported and skipped. */
export const defineTransform = <T>(name: string): Hook<"transform", T> => ({ kind: "transform", name });

/** Listeners can only refuse. One that throws refuses too. */
export const defineGuard = <T>(name: string): Hook<"guard", T> => ({ kind: "guard", name });

/** Names a top-level key of the settings. Its schema and default are in the owner's manifest. */
export const defineSetting = <T>(name: string): Setting<T> => ({ kind: "setting", name });
