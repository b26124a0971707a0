import { existsSync } from "node:fs";
import { basename } from "node:path";
import { defineSetting, explain, Host, Settings, type Scope, type SettingsFile } from "tenon/plugin-api";
import { Args, StartFaults, Terminal, type Run } from "tenon/plugin-api/cli";
import { runEditor } from "tenon/plugin-api/kit/editor";
import { tenonArgv } from "tenon/plugin-api/kit/plugin-paths";
import { runProgram } from "tenon/plugin-api/kit/program";
import { valueAt } from "tenon/plugin-api/kit/records";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { parseTyped, settingAt } from "tenon/plugin-api/kit/setting-schemas";
import { oneLine, printable } from "tenon/plugin-api/kit/text";
import { asText, checkRules, maskedValue, savedText, saveSetting, schemaAt, schemasOf } from "./values.ts";

const wordsOf = (scope: Scope): string[] => [...scope.use(Args).positionals, ...scope.use(Args).literals];
const targetOf = (scope: Scope): SettingsFile => (scope.use(Args).string("persist") ?? "user") as SettingsFile;

/** Lowest first. The last one wins, unless the setting adds up. */
function sourcesOf(path: string, scope: Scope): string[] {
  const [name = "", ...keys] = path.split(".");
  const layers = scope.use(Settings).layersOf(defineSetting(name));
  return layers.filter(({ value }) => valueAt(value, keys) !== undefined).map(({ source }) => source);
}

function show(scope: Scope): void {
  const [key] = wordsOf(scope);
  if (key !== undefined) schemaAt(key, scope);
  const settings = [...schemasOf(scope)]
    .filter(([path]) => key === undefined || `${path}.`.startsWith(`${key}.`) || key.startsWith(`${path}.`))
    .map(([path, { append, type, description }]) => {
      const sources = sourcesOf(path, scope).slice(append || type === "object" ? 0 : -1);
      return { key: path, value: maskedValue(path, scope) ?? null, sources, description };
    })
    .filter(({ sources }) => sources.length > 0 || key !== undefined || scope.use(Args).has("all"));
  const rows = settings.map((each) => [
    each.key,
    oneLine(asText(each.value ?? "unset"), 60),
    each.sources.join(" + ") || "default",
  ]);
  printReport(scope, settings, columns(rows) || "Every setting is at its default. --all lists them.\n");
}

async function change(path: string, value: unknown, scope: Scope): Promise<void> {
  const saved = await saveSetting(path, value, targetOf(scope), scope);
  printReport(scope, { key: path, ...saved }, `${savedText(path, value, saved)}\n`);
}

async function validate(scope: Scope): Promise<number> {
  const [settings, faults] = [scope.use(Settings), [...scope.use(StartFaults)]];
  for (const preset of Object.keys(settingAt("presets", scope) ?? {}))
    await settings.with({ preset }, "--preset").catch((error: unknown) => faults.push(error));
  const values = { permissions: settingAt("permissions", scope), presets: settingAt("presets", scope) };
  await checkRules(values, scope).catch((error: unknown) => faults.push(error));
  const problems = faults.map(explain);
  printReport(
    scope,
    { valid: problems.length === 0, problems },
    `${problems.join("\n") || "The settings are valid."}\n`,
  );
  return problems.length > 0 ? 2 : 0;
}

async function edit(scope: Scope): Promise<number> {
  const [settings, target] = [scope.use(Settings), targetOf(scope)];
  const file = settings.fileOf(target);
  if (!existsSync(file)) await settings.saveBeside(target, basename(file), () => "{\n}\n");
  const { env, cwd } = scope.use(Host);
  await runEditor(file, env);
  // Only a new start reads the file as every later one will.
  const { code, stdout, stderr } = await runProgram({
    argv: [...tenonArgv(), "config", "validate"],
    cwd,
    owner: scope,
  });
  scope.use(Terminal).stderr.write(printable(stderr + stdout));
  return code ?? 1;
}

export const COMMANDS: Readonly<Record<string, Run>> = {
  show,
  get(scope) {
    const [path = ""] = wordsOf(scope);
    schemaAt(path, scope);
    const value = settingAt(path, scope);
    printReport(scope, value ?? null, value === undefined ? "" : `${asText(value)}\n`);
    return value === undefined ? 1 : 0;
  },
  set(scope) {
    const [path = "", text = ""] = wordsOf(scope);
    return change(path, parseTyped(text, schemaAt(path, scope)), scope);
  },
  // Any key, so that a misspelt one can be taken out.
  unset: (scope) => change(wordsOf(scope)[0] ?? "", undefined, scope),
  validate,
  edit,
  path(scope) {
    const file = scope.use(Settings).fileOf(targetOf(scope));
    printReport(scope, { file, exists: existsSync(file) }, `${file}\n`);
  },
};
