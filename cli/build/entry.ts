import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2019 } from "ajv/dist/2019.js";
import standalone from "ajv/dist/standalone/index.js";
import type { JsonSchema, Manifest } from "tenon/plugin-api";
import { AJV_OPTIONS } from "../../kernel/schemas.ts";
import { KERNEL_SETTINGS } from "../../kernel/settings/own.ts";
import manifestSchema from "../../plugin-api/manifest.schema.json" with { type: "json" };
import { OWN_SETTINGS } from "../own-flags.ts";
import { describeTools } from "./describe-tools.ts";
import { apiModules, packageJson, readBuiltins, ROOT } from "./source-tree.ts";

export interface Entry {
  /** The bundle's entry module: it hands `main` an index of the installation. */
  readonly code: string;
  /** The module that `code` imports as `generated:validators`. */
  readonly validators: string;
}

const quote = (value: unknown): string => JSON.stringify(value);

function schemaFilesIn(directory: string): JsonSchema[] {
  const names = readdirSync(directory).filter((name) => name.endsWith(".schema.json"));
  return names.map((name) => JSON.parse(readFileSync(join(directory, name), "utf8")));
}

function compileValidators(texts: readonly string[]): string {
  const ajv = new Ajv2019({ ...AJV_OPTIONS, code: { source: true, esm: true } });
  const names = texts.map((text, index) => {
    ajv.addSchema(JSON.parse(text), `v${index}`);
    return [`v${index}`, `v${index}`];
  });
  return standalone.default(ajv, Object.fromEntries(names));
}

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
  const texts = [...new Set(schemas.map(quote))];

  const code = `
    import { main } from ${quote(join(ROOT, "cli/main.ts"))};
    import * as validators from "generated:validators";
    Object.assign(__api, { ${apiModules()
      .map(([name, file]) => `${quote(name)}: () => require(${quote(file)})`)
      .join()} });
    const installation = {
      version: ${quote(packageJson.version)},
      builtins: [${builtins.map(({ manifest, main }) => `{ manifest: ${quote(manifest)}, ${main ? `load: () => import(${quote(main)})` : ""} }`).join()}],
      validators: new Map([${texts.map((text, index) => `[${quote(text)}, validators.v${index}]`).join()}]),
      loadApi: async () => Object.fromEntries(Object.entries(__api).map(([name, load]) => [name, load()])),
    };
    export default {
      main: (argv) => main(argv, installation),
      embed: (options) => require(${quote(join(ROOT, "cli/sdk/embed.ts"))}).embed(options, installation),
    };`;
  return { code, validators: compileValidators(texts) };
}
