import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { Ajv2019 } from "ajv/dist/2019.js";
import standalone from "ajv/dist/standalone/index.js";
import type { JsonSchema, Manifest } from "tenon/plugin-api";
import { AJV_OPTIONS } from "../../kernel/schemas.ts";
import { KERNEL_SETTINGS } from "../../kernel/settings/own.ts";
import manifestSchema from "../../plugin-api/manifest.schema.json" with { type: "json" };
import { OWN_SETTINGS } from "../own-flags.ts";
import type { ValidatorIndex } from "../validators.ts";
import { describeTools } from "./describe-tools.ts";
import { APART } from "./side-bundles.ts";
import { apiModules, packageJson, readBuiltins, ROOT } from "./source-tree.ts";

export interface Entry {
  /** The bundle's entry module: it hands `main` an index of the installation. */
  readonly code: string;
  /** The content of `VALIDATORS_FILE`. */
  readonly validators: string;
}

const quote = (value: unknown): string => JSON.stringify(value);

/** The plugins that a usual run starts without. Each becomes a side bundle, since main.js costs by its size. */
const OCCASIONAL =
  /\/plugins\/(commands\/.*|resources\/(packages|prompt-templates)|work\/(goal|subagents)|frontends\/minimal|tools\/(model-.*|search-sessions|powershell)|integrations\/(?!mcp$).*|providers\/(local|logprobs|openrouter-images|text-tools)|core\/(decide|images)|safety\/egress)$/;

const isOccasional = (source: string): boolean => OCCASIONAL.test(source);

function schemaFilesIn(directory: string): JsonSchema[] {
  const names = readdirSync(directory).filter((name) => name.endsWith(".schema.json"));
  return names.map((name) => JSON.parse(readFileSync(join(directory, name), "utf8")));
}

function compileValidators(texts: readonly string[]): { records: string; index: ValidatorIndex } {
  const ajv = new Ajv2019({ ...AJV_OPTIONS, code: { source: true } });
  const records = texts.map((text) => `${quote([text, standalone.default(ajv, ajv.compile(JSON.parse(text)))])}\n`);
  const index: Record<number, [number, number]> = {};
  let start = 0;
  for (const [at, text] of texts.entries()) {
    const length = Buffer.byteLength(records[at] ?? "");
    index[crc32(text)] = [start, length];
    start += length;
  }
  return { records: records.join(""), index };
}

/** V8 reads data faster as JSON than as code. */
const asData = (value: unknown): string => `JSON.parse(${quote(quote(value))})`;

export async function generateEntry(): Promise<Entry> {
  const tools = await describeTools();
  const builtins = (await readBuiltins()).map(({ manifest, main, source }) => {
    const described = tools.get(`builtin:${manifest.id}`);
    const full: Manifest = described
      ? { ...manifest, contributes: { ...manifest.contributes, tools: described } }
      : manifest;
    return { manifest: full, main, source };
  });
  const settings = [KERNEL_SETTINGS, OWN_SETTINGS, ...builtins.map(({ manifest }) => manifest.settings ?? {})];
  const schemas: JsonSchema[] = [
    manifestSchema,
    ...builtins.flatMap(({ source }) => schemaFilesIn(source)),
    ...settings.flatMap((group) => Object.values(group).map((schema) => ({ ...schema }))),
    ...[...tools.values()].flatMap((group) => Object.values(group).map(({ input }) => input)),
  ];
  const { records, index } = compileValidators([...new Set(schemas.map(quote))]);

  // An object with no prototype is a hash table from the start, and so takes many keys far faster.
  const code = `
    import { main } from ${quote(join(ROOT, "cli/main.ts"))};
    import { precompiled } from ${quote(join(ROOT, "cli/validators.ts"))};
    Object.assign(__api, { __proto__: null, ${apiModules()
      .map(([name, file]) => `${quote(name)}: () => require(${quote(file)})`)
      .join()} });
    const loaders = [${builtins.map(({ main, source }) => (main ? `() => import(${quote(isOccasional(source) ? main + APART : main)})` : "undefined")).join()}];
    const installation = {
      version: ${quote(packageJson.version)},
      builtins: ${asData(builtins.map(({ manifest }) => manifest))}.map((manifest, at) => ({ manifest, load: loaders[at] })),
      validators: precompiled(${asData(index)}),
      loadApi: async () => Object.fromEntries(Object.entries(__api).map(([name, load]) => [name, load()])),
    };
    export default {
      main: (argv) => main(argv, installation),
      embed: (options) => require(${quote(join(ROOT, "cli/sdk/embed.ts"))}).embed(options, installation),
    };`;
  return { code, validators: records };
}
