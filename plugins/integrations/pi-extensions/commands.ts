// Slash commands and shortcuts, and what only they may do.
import { codeOf } from "tenon/plugin-api";
import { Chat } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { commandRecord } from "tenon/plugin-api/kit/session-records";
import type { SessionTarget } from "tenon/plugin-api/sessions";
import { Slash, SlashCommands } from "tenon/plugin-api/slash";
import { Keys } from "tenon/plugin-api/ui";
import { createContext } from "./context.ts";
import type { Extension } from "./extension.ts";
import type { Fields, PiCommand } from "./shapes.ts";

export function commandApi(extension: Extension): object {
  function registerCommand(name: string, command: PiCommand): void {
    extension.keep(`command ${name}`, (scope) =>
      scope.contribute(SlashCommands, name, {
        description: command.description ?? "",
        complete: async (typed) => (await command.getArgumentCompletions?.(typed))?.map(({ value }) => value) ?? [],
        async run(args) {
          await extension.refresh();
          extension.commands = (await scope.use(Slash).list(scope)).map(commandRecord);
          await command.handler(args, Object.assign(createContext(extension), commandPowers(extension)));
        },
      }),
    );
  }
  return {
    registerCommand,
    getCommands: () => extension.commands,
    /** A key runs a slash command here, so each shortcut gets one. */
    registerShortcut(
      key: string,
      { description = "", handler }: { description?: string; handler: (context: object) => unknown },
    ) {
      const name = `key:${key.replaceAll(/\W/g, "-")}`;
      registerCommand(name, { description, handler: (_, context) => handler(context) });
      extension.keep(name, (scope) => scope.contribute(Keys, name, { description, keys: [key], command: `/${name}` }));
    },
  };
}

function commandPowers(extension: Extension): object {
  const { session, scope } = extension;
  async function open(target: SessionTarget, options: Fields = {}): Promise<{ cancelled: boolean }> {
    for (const name of ["setup", "withSession"]) if (options[name]) extension.unsupported(`the option ${name}`);
    try {
      await scope.use(Chat).open({ target });
      return { cancelled: false };
    } catch (error) {
      if (codeOf(error) === "switch_refused") return { cancelled: true };
      throw error;
    }
  }
  return {
    waitForIdle: () => session.settled(),
    reload: () => scope.use(Chat).reload(),
    newSession: (options?: Fields) => open({ kind: scope.use(Args).has("no-session") ? "memory" : "new" }, options),
    switchSession: (id: string, options?: Fields) => open({ kind: "existing", id }, options),
    fork(id: string, options?: Fields) {
      const entry = session.log.tree().find((each) => each.id === id);
      const entryId = entry && options?.["position"] !== "at" ? entry.parentId : id;
      return open({ kind: "fork", id: session.log.id, entryId }, options);
    },
    async navigateTree(id: string, options: Fields = {}) {
      if (options["summarize"]) extension.unsupported("the option summarize");
      session.moveTo(id);
      return { cancelled: false };
    },
  };
}
