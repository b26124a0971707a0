import type { Manifest } from "./manifest.ts";
import type { Plugin } from "./scope.ts";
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
}

export const Plugins = defineService<Plugins>("plugins");

/** Turns `<name>:<rest>` in a plugin list into a local path. Only built-ins are asked. */
export const SourceResolvers = definePoint<(source: string) => Promise<string>>("sourceResolvers");

/** Adapts the module at a path into a plugin, for manifests that name it as their `loader`. */
export const ModuleLoaders = definePoint<(path: string) => Promise<Plugin>>("moduleLoaders");
