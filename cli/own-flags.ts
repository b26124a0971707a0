import type { Flag } from "tenon/plugin-api/cli";
import type { SettingSchemas } from "../kernel/settings/layers.ts";

/** The flags that decide which plugins exist, or that no plugin could own. */
export const OWN_FLAGS: Readonly<Record<string, Flag>> = {
  extension: {
    type: "string",
    short: "e",
    value: "source",
    repeat: true,
    description: "Add a plugin: a file, a directory, a package or builtin:<id>. A leading - removes one",
  },
  disable: { type: "string", value: "plugin", repeat: true, description: "Turn a plugin off" },
  "no-extensions": {
    type: "boolean",
    short: "ne",
    description: "Load only the base built-ins and those given with -e",
  },
  bare: { type: "boolean", description: "Load only the plugins given with -e, and what they need" },
  frontend: { type: "string", value: "id", setting: "frontend", description: "The frontend to run" },
  approve: {
    type: "boolean",
    short: "a",
    conflicts: ["no-approve"],
    description: "Trust the project's .tenon directory for this run",
  },
  "no-approve": { type: "boolean", short: "na", description: "Ignore the project's .tenon directory for this run" },
  cwd: { type: "string", value: "dir", description: "Work in this directory" },
  set: { type: "string", value: "key=value", repeat: true, description: "Override a setting for this run" },
  preset: { type: "string", value: "name", setting: "preset", description: "Apply a named block of settings" },
  quiet: { type: "boolean", description: "Print no progress on stderr" },
  debug: { type: "boolean", description: "Print plugin activations and stack traces on stderr" },
  help: { type: "boolean", short: "h", description: "Show help" },
  version: { type: "boolean", short: "v", description: "Show the version" },
};

export const OWN_SETTINGS: SettingSchemas = {
  frontend: { description: "The frontend to run when no flag selects one.", type: "string" },
};
