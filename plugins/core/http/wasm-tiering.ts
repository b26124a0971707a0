import { setFlagsFromString } from "node:v8";

const FLAGS = ["wasm-dynamic-tiering", "wasm-tier-up", "wasm-lazy-compilation"];

/**
 * undici parses HTTP with WebAssembly, which it compiles at its first connection. V8 would go on to
 * optimise that code, which takes 30 MB and holds up exit by 100 ms for no gain. Call this before the
 * first connection and its result after: while a flag is off its default, V8 rejects every code cache.
 */
export function suspendWasmOptimisation(): () => void {
  for (const flag of FLAGS) setFlagsFromString(`--no-${flag}`);
  return () => {
    for (const flag of FLAGS) setFlagsFromString(`--${flag}`);
  };
}
