import { basename, join } from "node:path";
import {
  messageOf,
  UsageError,
  type Host,
  type Schemas,
  type Setting,
  type Settings,
  type SettingsFile,
  type SettingValues,
} from "tenon/plugin-api";
import { updateLockedFile } from "tenon/plugin-api/kit/locked-file";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import { nearest } from "tenon/plugin-api/kit/suggest";
import { keysOf, leavesOf } from "tenon/plugin-api/kit/setting-schemas";
import { findFile, readOptionalFile } from "tenon/plugin-api/kit/user-files";
import type { ProjectTrust } from "../trust.ts";
import { findSettingsFile } from "./files.ts";
import { defaultOf, merge, type SettingSchemas, type SettingsLayer } from "./layers.ts";
import { refuseFileOnlySettings } from "./own.ts";
import { withPreset } from "./presets.ts";

interface Context {
  readonly known: SettingSchemas;
  readonly schemas: Schemas;
  readonly host: Host;
  readonly trust: ProjectTrust;
}

/** An unchanging stack of validated layers. */
export class LayeredSettings implements Settings {
  readonly #context: Context;
  readonly #layers: readonly SettingsLayer[];
  readonly #merged = new Map<string, unknown>();

  constructor(context: Context, layers: readonly SettingsLayer[] = []) {
    this.#context = context;
    this.#layers = layers;
  }

  get<T>({ name }: Setting<T>): T {
    if (!this.#merged.has(name)) {
      const schema = this.#context.known[name];
      const value = this.#layers.reduce((lower, { values }) => merge(lower, values[name], schema), defaultOf(schema));
      this.#merged.set(name, value);
    }
    return this.#merged.get(name) as T;
  }

  sourceOf(path: string): string {
    const keys = keysOf(path, this.schemas());
    return this.#layers.findLast(({ values }) => valueAt(values, keys) !== undefined)?.source ?? "default";
  }

  layersOf<T>({ name }: Setting<T>): { value: NonNullable<T>; base: string; source: string }[] {
    return this.#layers
      .filter(({ values }) => values[name] !== undefined)
      .map(({ values, directory, source }) => ({
        source,
        value: values[name] as NonNullable<T>,
        base: directory ?? this.#context.host.cwd,
      }));
  }

  fromFlags(): SettingValues {
    const given = this.#layers.filter(({ origin }) => origin === "flag");
    const schema = { properties: this.#context.known };
    return given.reduce<unknown>((all, { values }) => merge(all, values, schema), {}) as SettingValues;
  }

  with(values: SettingValues, source: string): Promise<Settings> {
    return this.withLayers([{ source, origin: "flag", values }]);
  }

  async check(values: SettingValues, target: SettingsFile): Promise<void> {
    const layer = { source: this.fileOf(target), origin: target === "user" ? "user" : "project", values } as const;
    const presets = Object.values(values["presets"] ?? {})
      .filter(isRecord)
      .map((preset) => ({ ...layer, values: preset }));
    presets.forEach(refuseFileOnlySettings);
    await this.withLayers([layer, ...presets]);
  }

  async withLayers(added: readonly SettingsLayer[]): Promise<LayeredSettings> {
    const layers = withPreset(added, this.#layers);
    for (const layer of layers) {
      for (const key of Object.keys(layer.values)) await this.#check(layer, key);
    }
    return new LayeredSettings(this.#context, [...this.#layers, ...layers]);
  }

  schemas(): SettingSchemas {
    return this.#context.known;
  }

  directoryOf(target: SettingsFile): string {
    return target === "user" ? this.#context.host.home : this.#context.trust.directory;
  }

  fileOf(target: SettingsFile): string {
    const directory = this.directoryOf(target);
    const stem = target === "local" ? "settings.local" : "settings";
    return findSettingsFile(directory, stem) ?? join(directory, `${stem}.json`);
  }

  async save(target: SettingsFile, path: string, change: (current: unknown) => unknown): Promise<string> {
    const file = this.fileOf(target);
    const { editSettings } = await import("./edit.ts");
    const keys = keysOf(path, this.schemas());
    return this.saveBeside(target, basename(file), (text) => editSettings(file, text, keys, change));
  }

  async saveBeside(target: SettingsFile, name: string, change: (text: string) => string): Promise<string> {
    const directory = this.directoryOf(target);
    const file = findFile(directory, name) ?? join(directory, name);
    // What cannot be read whole must not be written back.
    readOptionalFile(file);
    const write = (): Promise<void> => updateLockedFile(file, change);
    await (target === "user" ? write() : this.#context.trust.preserve(write));
    return file;
  }

  async #check({ source, origin, values }: SettingsLayer, key: string): Promise<void> {
    const { known, schemas, host } = this.#context;
    const fail = (problem: string, remedy: string): UsageError =>
      new UsageError(`${source}: ${problem}.`, { code: "bad_setting", remedy });

    const schema = Object.hasOwn(known, key) ? known[key] : undefined;
    if (!schema) {
      if (key === "$schema") return;
      // A file may hold settings for a plugin that this run does not load, but a slip must not pass.
      const meant = nearest(key, Object.keys(known));
      if (!meant && origin !== "flag") return host.warn(`${source}: no plugin in this run has a setting "${key}".`);
      throw fail(
        `there is no setting "${key}"`,
        meant ? `Did you mean ${meant}?` : "`tenon help reference` lists them.",
      );
    }
    const validate = await schemas.validator(schema).catch((error: unknown) => {
      throw fail(`the schema of ${key} is wrong: ${messageOf(error)}`, "Correct it in its plugin's manifest.");
    });
    const problems = validate(values[key], key);
    if (problems.length > 0)
      throw fail(problems.join("; "), "Correct it; `tenon help reference` describes each setting.");
    if (origin !== "project") return;
    const barred = leavesOf({ [key]: schema }).find(
      ([keys, leaf]) => leaf.userOnly && valueAt(values, keys) !== undefined,
    );
    if (barred) throw fail(`a project cannot set ${barred[0].join(".")}`, `Move it to the settings in ${host.home}.`);
  }
}
