export const API_VERSION = 1;

/** JSON Schema, with two annotations of our own for top-level settings and their properties. */
export interface SettingSchema {
  readonly [keyword: string]: unknown;
  readonly default?: unknown;
  readonly properties?: Readonly<Record<string, SettingSchema>>;
  /** Lists from all layers add up, in place of the last one winning. */
  readonly append?: boolean;
  /** A project's files may not set it. */
  readonly userOnly?: boolean;
}

/** `plugin.json`, or the `tenon` key of a `package.json`. Checked against `manifest.schema.json`. */
export interface Manifest {
  readonly id: string;
  readonly apiVersion: number;
  readonly description?: string;
  /** The module to run. A plugin without one is only data. */
  readonly main?: string;
  /** Names a contributed module loader, for modules that are not tenon plugins. */
  readonly loader?: string;
  readonly provides?: readonly string[];
  /** Services that are activated before this plugin, and pulled into the list with it. */
  readonly needs?: readonly string[];
  /** Services that it loads later, if they exist. They are pulled into the list too. */
  readonly optional?: readonly string[];
  /** Plugins that leave the list when this one joins it. */
  readonly replaces?: readonly string[];
  readonly hooks?: readonly string[];
  /** For each point: the names of the entries, or the names with their data. */
  readonly contributes?: Readonly<Record<string, readonly string[] | Readonly<Record<string, object>>>>;
  /** A schema for each top-level setting that the plugin owns. */
  readonly settings?: Readonly<Record<string, SettingSchema>>;
  /** Moves its listeners before or after those of other plugins. */
  readonly order?: "pre" | "post";
  /** Activated at start, and free to register what the manifest does not list. */
  readonly eager?: boolean;
  /** A project cannot disable or replace it. */
  readonly safety?: boolean;
  /** For built-ins: kept under `--no-extensions`. */
  readonly base?: boolean;
}
