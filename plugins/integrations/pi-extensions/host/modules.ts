// What extensions import from pi. These are tenon's own versions of the parts that draw nothing.
import fuzzysort from "fuzzysort";
import type { Scope } from "tenon/plugin-api";
import * as typebox from "typebox";
import * as compile from "typebox/compile";
import * as value from "typebox/value";
import { agentExports } from "./agent.ts";
import { aiExports } from "./ai.ts";
import { builtInTools, type ToolCalls } from "./built-in-tools.ts";

/** Any other name can be imported and extended, and says what it is when it is used. */
function withStandIns(module: string, known: Readonly<Record<string, unknown>>): object {
  return new Proxy(known, {
    has: (_, name) => name !== "then" && name !== "default",
    get(_, name) {
      if (typeof name !== "string" || name === "then" || name === "default") return undefined;
      if (name === "__esModule" || name in known) return known[name] ?? true;
      return function standIn(): never {
        throw new Error(`tenon does not offer ${name} of ${module} to pi's extensions.`);
      };
    },
  });
}

/** `Key.ctrlAlt("p")` is `ctrl+alt+p`, and `Key.escape` is `escape`. */
const Key = new Proxy(
  {},
  {
    get(_, name) {
      const word = String(name);
      if (!/^(ctrl|shift|alt|super)/.test(word)) return word;
      return (key: string) => `${word.replaceAll(/[A-Z]/g, "+$&").toLowerCase()}+${key}`;
    },
  },
);

const fuzzyFilter = <T>(items: readonly T[], query: string, key: (item: T) => string): T[] =>
  fuzzysort.go(query, items, { key, all: true }).map(({ obj }) => obj);

export async function hostModules(scope: Scope, calls: ToolCalls): Promise<Record<string, unknown>> {
  const packages = {
    "coding-agent": { ...agentExports(scope), ...(await builtInTools(scope, calls)) },
    "agent-core": {},
    tui: { Key, fuzzyFilter },
    ai: aiExports,
    "ai/compat": aiExports,
    "ai/models": {},
    "ai/oauth": {},
    "ai/providers/all": {},
  };
  const modules: Record<string, unknown> = {};
  for (const prefix of ["@earendil-works/pi-", "@mariozechner/pi-", "@msa/"]) {
    for (const [name, known] of Object.entries(packages)) modules[prefix + name] = withStandIns(prefix + name, known);
  }
  for (const name of ["typebox", "@sinclair/typebox"]) {
    Object.assign(modules, { [name]: typebox, [`${name}/compile`]: compile, [`${name}/value`]: value });
  }
  return modules;
}
