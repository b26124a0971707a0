import type { Manifest } from "./manifest.ts";
import type { Plugin, Scope, Undo } from "./scope.ts";
import { definePoint, defineService } from "./tokens.ts";

/** The layer of the plugin list that added or removed a plugin. */
export type Origin = "default" | "user" | "project" | "flag";

/** `ready` is listed but not needed yet; `skipped` lacks a service that it needs. */
export type PluginState = "ready" | "active" | "failed" | "skipped" | "off";

export interface PluginInfo {
  /** `builtin:<id>` for a built-in, otherwise the manifest's id. */
  readonly name: string;
  /** `builtin:<id>`, or the real path of the file or directory. */
  readonly source: string;
  readonly manifest: Manifest;
  readonly origin: Origin;
  readonly state: PluginState;
  /** Why it is off, skipped or failed. */
  readonly reason: string | undefined;
  /** Once it is active: how long it took to load and start, without the plugins that it needs. */
  readonly loadMs?: number;
}

export interface Plugins {
  /** Every known plugin in list order, those that are off included. */
  all(): readonly PluginInfo[];
  /**
   * Reads settings, manifests and code again, and starts the new plugins beside the old. The scope that a
   * frontend or command was run with then leads to the new ones, and `move` takes sessions over to them.
   * If any of this fails, it rejects and the old plugins stay. Otherwise they end once nothing holds them.
   */
  reload(move?: () => Promise<void>): Promise<void>;
  /** Reads a module, a manifest, or a directory with either. With a `loader`, the path is taken as it is. */
  read(path: string, loader?: string): Promise<LocalPlugin>;
  /** Keeps these plugins running after a reload, until it is undone. Each session holds its own. */
  hold(): Undo;
}

export const Plugins = defineService<Plugins>("plugins");

/** A plugin on disk, read without running it. */
export interface LocalPlugin {
  readonly source: string;
  readonly manifest: Manifest;
  /** The absolute path of its module. */
  readonly main: string | undefined;
  /** It has no manifest of its own. */
  readonly bare: boolean;
}

export interface FoundPlugin extends LocalPlugin {
  /** Stands in for a module. */
  readonly run?: Plugin;
  /** Called before its code is loaded. A throw fails the plugin. */
  readonly verify?: (() => Promise<void>) | undefined;
  /** A clash with another plugin's name is then a warning, and the later one wins. */
  readonly packaged?: boolean;
}

/** One line of a plugin list: a source to add, or `-` and the plugin to remove. */
export interface ListEntry {
  readonly spec: string;
  /** The directory that a relative path starts from. */
  readonly base: string;
  readonly origin: Origin;
  /** The file or flag that it came from. */
  readonly from: string;
  /** Set by a plugin source: the plugins that the line stands for. */
  readonly expand?: () => Promise<readonly FoundPlugin[]>;
}

export interface SourceRequest {
  /** Has only the built-ins, and ends once the list is made. */
  readonly scope: Scope;
  /** The lines that it claims. */
  readonly entries: readonly ListEntry[];
  /** Each item of its setting, lowest layer first. */
  readonly items: readonly (Omit<ListEntry, "spec"> & { readonly value: unknown })[];
}

/** A source is asked only in a run that has something of what it names here. */
export interface PluginSourceData {
  /** It claims the lines that match this regular expression. */
  readonly pattern?: string;
  /** It claims the directories given with `-e`. */
  readonly directories?: boolean;
  /** A list of strings, or of objects with a `source`. Trust covers those that are a project's paths. */
  readonly setting?: string;
  readonly flags?: readonly string[];
}

export interface PluginSource extends PluginSourceData {
  /** A result takes the place of the claimed line with its `spec` and `from`, or else starts its layer. */
  find(request: SourceRequest): Promise<readonly ListEntry[]>;
}

/** Adds to the plugin list while it is being made, so only built-ins are asked. */
export const PluginSources = definePoint<PluginSource, PluginSourceData>("pluginSources");

/** What a built-in's loader claims, with no need to run it. Each claimed path becomes an eager plugin. */
export interface LoaderClaims {
  /** The modules in a folder of this name: in tenon's home, a trusted project's `.tenon`, or a package. */
  readonly folder?: string;
  /** A key of package.json that lists a package's modules, under the folder's name, and its resources. */
  readonly packageKey?: string | readonly string[];
  /** The modules without a manifest, wherever they are, whose text matches this regular expression and names no tenon API. */
  readonly pattern?: string;
}

/** Adapts the file or directory at a path into a plugin, for manifests that name it as their `loader`. */
export const ModuleLoaders = definePoint<LoaderClaims & ((path: string) => Promise<Plugin>), LoaderClaims>(
  "moduleLoaders",
);
