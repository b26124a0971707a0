import { defineSetting, UsageError } from "tenon/plugin-api";
import type { SettingSchemas, SettingsLayer } from "./layers.ts";

export const PluginTimeout = defineSetting<number>("pluginTimeoutMs");

/** The settings that the kernel itself reads. */
export const KERNEL_SETTINGS: SettingSchemas = {
  plugins: {
    description: "Plugins to add, or with a leading - to remove. Only in files.",
    type: "array",
    items: { type: "string" },
    append: true,
  },
  pluginTimeoutMs: {
    description: "How long a plugin may take to load.",
    type: "integer",
    minimum: 1,
    maximum: 2_000_000_000,
    default: 10_000,
  },
  presets: {
    description: "Named blocks of settings, for --preset.",
    type: "object",
    additionalProperties: { type: "object" },
  },
  preset: { description: "As --preset.", type: "string", userOnly: true },
  defaultProjectTrust: {
    description:
      "For a project that you have not trusted: ask asks on a terminal and otherwise warns, never ignores it silently, always applies it. Only in files.",
    enum: ["ask", "always", "never"],
    default: "ask",
    userOnly: true,
  },
};

/** These decide which plugins exist, so they are read before variables and `--set` can be. */
const FILE_ONLY = { plugins: "-e or --disable", defaultProjectTrust: "-a or -na" };

export function refuseFileOnlySettings({ source, values }: SettingsLayer): void {
  for (const [key, flags] of Object.entries(FILE_ONLY)) {
    if (!(key in values)) continue;
    throw new UsageError(`${source}: ${key} can be set only in a settings file.`, {
      code: "bad_setting",
      remedy: `For one run, use ${flags}.`,
    });
  }
}
