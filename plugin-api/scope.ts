import type { Hook, Point, Service } from "./tokens.ts";

export type Awaitable<T> = T | Promise<T>;

/** Takes a registration back before its owner ends. */
export type Undo = () => void;

export interface Refusal {
  /** Shown to the model and to the user. */
  readonly reason: string;
  /** What the user can do to allow it. */
  readonly remedy?: string;
}

/** `scope` is the scope that fired the hook, which is usually a session's. */
export type Listener<Payload, Result> = (payload: Payload, scope: Scope) => Awaitable<Result | void>;

export interface Contribution<Value, Data> {
  readonly name: string;
  /** The contributing plugin, such as `builtin:read`. */
  readonly plugin: string;
  /** What the manifest says, or the value itself where it was contributed without a manifest. */
  readonly data: Partial<Data>;
  /** Activates the plugin if need be. */
  load(): Promise<Value>;
}

/**
 * Decides what is visible and how long it lives. A scope sees its own registrations and its
 * ancestors'. A registration ends with its scope or, at the root, with its plugin.
 */
export interface Scope {
  /** A service that is already running: one that the manifest `needs`, or one that a session provides. */
  use<T>(service: Service<T>): T;
  /** Activates the provider if need be. Rejects if there is none. */
  load<T>(service: Service<T>): Promise<T>;
  has(service: Service<unknown>): boolean;
  /** In a child scope this overrides the ancestors' provider. */
  provide<T>(service: Service<T>, value: NoInfer<T>): Undo;
  /** From this child scope down, it is as if the ancestors did not provide the service. */
  hide(service: Service<unknown>): Undo;

  /** Of two entries with one name, the nearer scope wins, then the plugin later in the list. */
  contribute<Value extends Data, Data>(point: Point<Value, Data>, name: string, value: NoInfer<Value>): Undo;
  /** Runs no plugin code. Returns the same map for as long as nothing changes. */
  list<Value extends Data, Data>(point: Point<Value, Data>): ReadonlyMap<string, Contribution<Value, Data>>;

  on<T>(hook: Hook<"notify", T>, listener: Listener<T, void>): Undo;
  on<T>(hook: Hook<"transform", T>, listener: Listener<T, NoInfer<T>>): Undo;
  on<T>(hook: Hook<"guard", T>, listener: Listener<T, Refusal>): Undo;
  /** Never rejects. Listeners get payloads in firing order, even if the caller does not wait. */
  notify<T>(hook: Hook<"notify", T>, payload: NoInfer<T>): Promise<void>;
  transform<T>(hook: Hook<"transform", T>, payload: NoInfer<T>): Promise<T>;
  /** The first refusal, if any. Rejects if a plugin that should be guarding cannot run. */
  guard<T>(hook: Hook<"guard", T>, payload: NoInfer<T>): Promise<(Refusal & { plugin: string }) | undefined>;

  child(): ChildScope;
  /** Clean-ups run in reverse order of registration. */
  onDispose(cleanUp: () => Awaitable<void>): Undo;
}

export interface ChildScope extends Scope {
  dispose(): Promise<void>;
}

/** A plugin's default export. If it throws, everything it registered is undone. */
export type Plugin = (ctx: Scope) => Awaitable<void>;

export const definePlugin = (plugin: Plugin): Plugin => plugin;
