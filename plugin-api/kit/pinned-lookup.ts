import type { LookupFunction } from "node:net";
import type { Address } from "../http.ts";

/** Answers with the addresses that were checked, so that the name cannot be pointed elsewhere meanwhile. */
export function pinnedLookup(addresses: readonly Address[]): LookupFunction {
  return (_name, { all }, answer) => {
    const [first] = addresses;
    process.nextTick(() => (all ? answer(null, [...addresses]) : answer(null, first?.address ?? "", first?.family)));
  };
}
