import type { SlashCommand } from "../slash.ts";

/** A slash command whose module loads on its first use, for a plugin that runs at every start. */
export const lazyCommand = (load: () => Promise<SlashCommand>): SlashCommand => ({
  run: async (args, context) => (await load()).run(args, context),
  complete: async (args, scope) => (await load()).complete?.(args, scope) ?? [],
});
