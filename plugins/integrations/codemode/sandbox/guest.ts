// Runs inside the isolate. The function is sent as text, so it may use nothing from outside its own body.
// oxlint-disable unicorn/consistent-function-scoping
import type { Call, End, LIMITS, Output, Reply, Start } from "./protocol.ts";

export type HostCall = (method: string, ...args: unknown[]) => Promise<unknown>;

/** Takes a `Start` with the script's body, and then each `Reply`. */
export type Receive = (line: string, body?: () => Promise<unknown>) => void;

type Send = (type: string, line: string) => void;

/**
 * Defines a script's globals. Only strings pass through `send`, and no object of the host ever gets in.
 * `sendAhead` keeps the same order, but does not wait for the worker's thread.
 */
export function guest(
  send: Send,
  sendAhead: Send,
  limits: typeof LIMITS,
  agentsFrom: (call: HostCall) => object,
): Receive {
  const { parse, stringify } = JSON;
  const waiting = new Map<number, { resolve(value: unknown): void; reject(reason: string): void }>();
  const [stored, changes] = [new Map<string, string>(), new Map<string, string | null>()];
  const used = { characters: 0, items: 0, calls: 0, store: 0 };

  function post(message: Output | Call | End): void {
    const line = stringify(message);
    // Calls are limited in number, so the short ones cannot pile up beyond the memory limit.
    (message.type === "call" && line.length <= limits.unwaitedCall ? sendAhead : send)(message.type, line);
  }

  /** The worker hears nothing after the end, so catching this gains a script nothing. */
  function stop(error?: string): never {
    post({ type: "end", error, changes: [...changes] });
    throw new Error("The script has ended.");
  }

  function shown(value: unknown): string {
    if (typeof value === "string") return value;
    if (value instanceof Promise) return "[A promise: await it]";
    const plain = (_: string, part: unknown): unknown => {
      if (part instanceof Error || typeof part === "bigint") return String(part);
      return part instanceof Map ? Object.fromEntries(part) : part instanceof Set ? [...part] : part;
    };
    return value instanceof Error ? String(value) : (stringify(value, plain) ?? String(value));
  }

  function output(type: Output["type"], text: string): void {
    used.characters += text.length;
    if (used.characters > limits.outputCharacters || ++used.items > limits.outputItems)
      stop(`Its output passed ${limits.outputCharacters} characters or ${limits.outputItems} items.`);
    post({ type, text });
  }

  const call: HostCall = (method, ...args) => {
    const id = ++used.calls;
    if (id > limits.calls) stop(`It made more than ${limits.calls} calls.`);
    // Made here, so that its stack has the caller's line.
    const error = new Error();
    return new Promise((resolve, reject) => {
      post({ type: "call", id, method, args });
      waiting.set(id, { resolve, reject: (message) => reject(Object.assign(error, { message })) });
    });
  };

  function image(
    value: string | { image_url?: string | { url?: string }; data?: string; mimeType?: string } | null,
  ): void {
    const given =
      typeof value === "string" ? value : (value?.image_url ?? `data:${value?.mimeType};base64,${value?.data}`);
    const url = typeof given === "string" ? given : given.url;
    const head = /^data:image\/(png|jpeg|gif|webp);base64,/i.exec(url ?? "")?.[0];
    if (!url || !head)
      throw new TypeError("image() takes a PNG, JPEG, GIF or WebP as a data URL or an image block, and no remote URL.");
    output("image", url.slice(head.length));
  }

  function store(key: string, value: unknown): void {
    if (typeof key !== "string") throw new TypeError("store() takes a string as its key.");
    const json = stringify(value) as string | undefined;
    const sizeOf = (text: string | undefined): number => (text === undefined ? 0 : key.length + text.length);
    const total = used.store - sizeOf(stored.get(key)) + sizeOf(json);
    if (json && (json.length > limits.storeValue || total > limits.storeTotal))
      throw new RangeError(`The store holds ${limits.storeValue} characters a value, and ${limits.storeTotal} in all.`);
    used.store = total;
    changes.set(key, json ?? null);
    if (json === undefined) stored.delete(key);
    else stored.set(key, json);
  }

  function toolsNamed(names: readonly string[]): object {
    const caller = (name: string) => (input: unknown) => call("tool", name, input ?? {});
    // Any name can be called, since its server may still be connecting.
    return new Proxy(Object.fromEntries(names.map((name) => [name, caller(name)])), {
      get: (known, name) =>
        typeof name === "symbol" || name in known || name === "then" || name === "toJSON"
          ? Reflect.get(known, name)
          : caller(name),
    });
  }

  function explained(error: unknown): string {
    const line = error instanceof Error && /script\.js:(\d+)/.exec(error.stack ?? "")?.[1];
    return line ? `${shown(error)} (line ${line})` : shown(error);
  }

  async function run({ tools, store: saved }: Start, body: () => Promise<unknown>): Promise<void> {
    for (const [key, json] of Object.entries(saved)) {
      stored.set(key, json);
      used.store += key.length + json.length;
    }
    Object.assign(globalThis, { tools: toolsNamed(tools.map(({ name }) => name)), ALL_TOOLS: tools });
    try {
      const result = await body();
      if (result !== undefined) output("text", shown(result));
      post({ type: "end", changes: [...changes] });
    } catch (error) {
      post({ type: "end", error: explained(error) });
    }
  }

  const remote = (names: readonly string[]): object =>
    Object.fromEntries(names.map((name) => [name, (...args: unknown[]) => call(name, ...args)]));
  const log = (...values: unknown[]): void => output("console", values.map(shown).join(" "));

  // These hold memory, or block, beyond the reach of the isolate's limits.
  for (const name of ["WebAssembly", "SharedArrayBuffer", "Atomics"]) Reflect.deleteProperty(globalThis, name);
  Object.assign(globalThis, {
    ...remote(["searchTools", "describeTool", "describeNamespace"]),
    models: remote(["getModelsOfType", "getAvailableOfType", "getModelOfType", "classify", "generateImages"]),
    agents: agentsFrom(call),
    console: { log, info: log, warn: log, error: log, debug: log },
    text: (value: unknown) => output("text", shown(value)),
    exit: () => stop(),
    load: (key: string): unknown => (stored.has(key) ? parse(stored.get(key) ?? "") : undefined),
    image,
    store,
  });

  return (line, body) => {
    if (body) return void run(parse(line), body);
    const { id, value, error }: Reply = parse(line);
    if (error === undefined) waiting.get(id)?.resolve(value);
    else waiting.get(id)?.reject(error);
    waiting.delete(id);
  };
}
