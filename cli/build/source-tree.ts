import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { LocalPlugin } from "tenon/plugin-api";
import type { Installation } from "../../kernel/installation.ts";
import { createSchemas } from "../../kernel/schemas.ts";
import { readPlugin } from "../../kernel/sources.ts";

export const ROOT = resolve(import.meta.dirname, "../..");

export const packageJson: { version: string; dependencies: Record<string, string> } = JSON.parse(
  readFileSync(join(ROOT, "package.json"), "utf8"),
);

const children = (directory: string): string[] =>
  readdirSync(directory)
    .toSorted()
    .map((name) => join(directory, name));

/** Every `plugins/<group>/<id>`, read and validated like anyone else's plugin. */
export function readBuiltins(): Promise<LocalPlugin[]> {
  const schemas = createSchemas(() => undefined);
  const directories = children(join(ROOT, "plugins")).flatMap(children);
  return Promise.all(
    directories.filter((path) => existsSync(join(path, "plugin.json"))).map((path) => readPlugin(path, schemas)),
  );
}

/** The file behind each name that plugins may import. */
export function apiModules(): [name: string, file: string][] {
  const directory = join(ROOT, "plugin-api");
  return readdirSync(directory, { recursive: true, encoding: "utf8" })
    .filter((file) => /(?<!\.test)\.ts$/.test(file))
    .toSorted()
    .map((file) => [`tenon/plugin-api/${file}`.replace(/(\/index)?\.ts$/, ""), join(directory, file)]);
}

/** tenon as it stands in the source tree, for the build and the tests. */
export async function sourceInstallation(): Promise<Installation> {
  const builtins = (await readBuiltins()).map(({ manifest, main }) => ({
    manifest,
    ...(main !== undefined && { load: () => import(main) }),
  }));
  return {
    version: packageJson.version,
    builtins,
    validators: () => undefined,
    loadApi: async () =>
      Object.fromEntries(await Promise.all(apiModules().map(async ([name, file]) => [name, await import(file)]))),
  };
}
