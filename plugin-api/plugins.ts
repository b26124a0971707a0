import type { Manifest } from "./manifest.ts";
import type { Plugin, Undo } from "./scope.ts";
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
  /** Keeps these plugins running after a reload, until it is undone. Each session holds its own. */
  hold(): Undo;
}

export const Plugins = defineService<Plugins>("plugins");

/** Turns `<name>:<rest>` in a plugin list into a local path. Only built-ins are asked. */
export const SourceResolvers = definePoint<(source: string) => Promise<string>>("sourceResolvers");

/** Adapts the module at a path into a plugin, for manifests that name it as their `loader`. */
export const ModuleLoaders = definePoint<(path: string) => Promise<Plugin>>("moduleLoaders");
