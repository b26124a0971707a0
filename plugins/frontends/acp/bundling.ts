// The SDK builds some 1,000 zod schemas as it loads, for four versions of the protocol, and a session uses few of
// them. Each becomes a stand-in that builds it on first use. zod's own `lazy` would not do: the SDK inspects schemas.
import { readFileSync } from "node:fs";
import type { Plugin } from "esbuild";

const SCHEMA = /^(export const z\w+ = )([^]*?);\n(?=export |\/\*|\/\/|(?![^]))/gm;

const ON_FIRST_USE = `
const TRAPS = Object.fromEntries(
  ["get", "set", "has", "getPrototypeOf", "defineProperty"].map((trap) => [
    trap,
    (cell, key, value) => {
      const schema = (cell.schema ??= cell.build());
      return trap === "get" ? schema[key] : Reflect[trap](schema, key, value);
    },
  ]),
);
const onFirstUse = (build) => new Proxy({ build }, TRAPS);
`;

function deferred(source: string): string {
  if (source.search(SCHEMA) < 0) throw new Error("The ACP SDK has changed: its schemas were not found.");
  return ON_FIRST_USE + source.replace(SCHEMA, "$1/* @__PURE__ */ onFirstUse(() => $2);\n");
}

export const plugins: Plugin[] = [
  {
    name: "acp",
    setup: (bundler) =>
      bundler.onLoad({ filter: /@agentclientprotocol[\\/].*zod\.gen\.js$/ }, ({ path }) => ({
        contents: deferred(readFileSync(path, "utf8")),
      })),
  },
];
