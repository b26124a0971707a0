import type { SettingSchema } from "./manifest.ts";
import { defineService, type Setting } from "./tokens.ts";

export type SettingValues = Readonly<Record<string, unknown>>;

/** `local` is the project's personal, uncommitted file. */
export type SettingsFile = "user" | "project" | "local";

export interface Settings {
  /** The validated value, with defaults filled in. */
  get<T>(setting: Setting<T>): T;
  /** The file, variable or flag that set a dotted path such as `retry.maxRetries`, or `default`. */
  sourceOf(path: string): string;
  /** What each layer gave, lowest first, with where its relative paths start: at its file, or else the working directory. */
  layersOf<T>(
    setting: Setting<T>,
  ): { readonly value: NonNullable<T>; readonly base: string; readonly source: string }[];
  /** What the command line sets, alone, as `with` takes it. */
  fromFlags(): SettingValues;
  /** These settings with `values` on top, for a scope to provide. Rejects if they are invalid. */
  with(values: SettingValues, source: string): Promise<Settings>;
  /**
   * Changes one dotted path in a file, under a lock and atomically, keeping its comments. `change`
   * gets what the file holds now. The running settings do not change. Resolves to the file's path.
   */
  save(file: SettingsFile, path: string, change: (current: unknown) => unknown): Promise<string>;
  /** Rejects if a settings file could not hold these values, or apply a preset among them. */
  check(values: SettingValues, file: SettingsFile): Promise<void>;
  /** The path of a settings file, whether or not it exists. */
  fileOf(file: SettingsFile): string;
  /** The directory that holds a settings file, or would. */
  directoryOf(file: SettingsFile): string;
  /** Like `save`, for the text of another file in that directory. A trusted project stays trusted. */
  saveBeside(file: SettingsFile, name: string, change: (text: string) => string): Promise<string>;
  /** The schema of each top-level setting. */
  schemas(): Readonly<Record<string, SettingSchema>>;
}

export const Settings = defineService<Settings>("settings");
