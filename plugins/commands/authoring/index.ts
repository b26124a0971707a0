import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { definePlugin, Host, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Commands, Terminal } from "tenon/plugin-api/cli";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { installationRoot } from "tenon/plugin-api/kit/plugin-paths";
import { printReport } from "tenon/plugin-api/kit/report";
import { usableName } from "tenon/plugin-api/kit/resource-files";
import { profileScaffold, scaffold } from "./scaffold.ts";

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "plugin new", { run: create });
  ctx.contribute(Commands, "plugin link", { run: (scope) => link(scope.use(Host).cwd) });
  ctx.contribute(Commands, "config schema", { run: printSchema });
});

function create(scope: Scope): void {
  const { cwd, version } = scope.use(Host);
  const profile = scope.use(Args).string("profile");
  const [typed = profile] = scope.use(Args).positionals;
  if (typed === undefined)
    throw new UsageError("Name the new directory: tenon plugin new <directory>", { code: "bad_arguments" });
  const directory = resolveTyped(typed, cwd);
  const id = basename(directory);
  if (!/^[a-z0-9][a-z0-9._-]*$/.test(id) || id === "tenon") {
    const remedy = "Use lower-case letters, digits and dashes, as in word-count.";
    throw new UsageError(`"${id}" cannot be a plugin's name.`, { code: "bad_arguments", remedy });
  }
  if (existsSync(directory) && readdirSync(directory).some((name) => name !== ".git")) {
    throw new UsageError(`${directory} is not empty.`, { code: "bad_arguments", remedy: "Name a new directory." });
  }
  if (profile !== undefined) return createProfile(scope, directory, profile);
  mkdirSync(directory, { recursive: true });
  for (const [name, text] of Object.entries(scaffold(id, version))) writeFileSync(join(directory, name), text);
  link(directory);
  printReport(scope, { directory }, `Made ${directory}. In it, run:\n  npm install\n  npm test\n  tenon -e .\n`);
}

function createProfile(scope: Scope, directory: string, name: string): void {
  const file = join(directory, "profiles", `${usableName(name)}.md`);
  mkdirSync(join(directory, "profiles"), { recursive: true });
  writeFileSync(file, profileScaffold(name));
  writeFileSync(
    join(directory, "package.json"),
    `${JSON.stringify({ name: basename(directory), version: "0.1.0" }, null, 2)}\n`,
  );
  printReport(
    scope,
    { directory },
    `Made ${file}. Edit it, then run:\n  tenon plugin profiles ${directory}\n  tenon install ${directory}\n`,
  );
}

/** tenon cannot be a dependency, as the package of that name on npm is another program. */
function link(directory: string): void {
  const path = join(directory, "node_modules", "tenon");
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    const remedy = `Take "tenon" out of package.json, and delete that directory.`;
    throw new UsageError(`${path} is an installed package.`, { code: "bad_directory", remedy });
  }
  mkdirSync(join(directory, "node_modules"), { recursive: true });
  rmSync(path, { force: true });
  symlinkSync(installationRoot(), path, "junction");
}

function printSchema(scope: Scope): void {
  // With an id of its own, a setting's `$ref`s still start at its own schema.
  const settings = Object.entries(scope.use(Settings).schemas()).map(([name, schema]) => [
    name,
    JSON.stringify(schema).includes('"$ref"') ? { $id: `urn:tenon:setting:${name}`, ...schema } : schema,
  ]);
  const schema = {
    $schema: "https://json-schema.org/draft/2019-09/schema",
    title: "tenon settings",
    type: "object",
    properties: { $schema: { type: "string" }, ...Object.fromEntries(settings) },
    additionalProperties: false,
    allowComments: true,
    allowTrailingCommas: true,
  };
  scope.use(Terminal).stdout.write(`${JSON.stringify(schema, null, 2)}\n`);
}
