import type { Command, Flag } from "tenon/plugin-api/cli";
import type { BootOptions, Kernel } from "../kernel/boot.ts";

const json: Flag = { type: "boolean", description: "Print JSON" };
const local: Flag = { type: "boolean", short: "l", description: "Change the project's settings, not your own" };

/** The commands that act on the plugin list and on trust, which exist before any plugin does. */
export function ownCommands(kernel: Kernel, options: BootOptions): Record<string, Command> {
  return {
    "plugin list": {
      description: "List the plugins and their state",
      flags: { timings: { type: "boolean", description: "Load each plugin, and show how long it took" }, json },
      run: async () => (await import("./plugin-reports.ts")).listPlugins(kernel),
    },
    "plugin info": {
      description: "Show what a plugin provides, needs and contributes",
      args: "<plugin>",
      flags: { json },
      run: async () => (await import("./plugin-reports.ts")).showPlugin(kernel),
    },
    "plugin enable": {
      description: "Turn a plugin on in the settings, by name or path",
      args: "<plugin>",
      flags: { local },
      run: async () => (await import("./plugin-switches.ts")).enablePlugin(kernel),
    },
    "plugin disable": {
      description: "Turn a plugin off in the settings",
      args: "<plugin>",
      flags: { local },
      run: async () => (await import("./plugin-switches.ts")).disablePlugin(kernel),
    },
    "plugin validate": {
      description: "Run a plugin or package, and check it against its manifest and for clean disposal",
      args: "[path]",
      flags: { json },
      run: async (scope) => (await import("./plugin-validate.ts")).validatePlugin(scope, options),
    },
    trust: {
      description: "Let this project's .tenon directory apply, until its content changes",
      flags: { revoke: { type: "boolean", description: "Withdraw the trust" }, json },
      run: async () => (await import("./trust-command.ts")).changeTrust(kernel),
    },
  };
}
