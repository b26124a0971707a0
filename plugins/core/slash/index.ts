import { existsSync } from "node:fs";
import { definePlugin, explain, Host, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Chat } from "tenon/plugin-api/chat";
import { nearest } from "tenon/plugin-api/kit/suggest";
import { Slash, SlashCommands, SlashSources, type SlashContext, type SlashEntry } from "tenon/plugin-api/slash";
import { details, overview } from "./help.ts";

const COMMAND_LINE = /^\/([\p{L}\p{N}_][\p{L}\p{N}_:.-]*)(?:\s+([^]*))?$/u;

export default definePlugin((ctx) => {
  ctx.provide(Slash, { list, run });
  ctx.contribute(SlashCommands, "help", {
    complete: async (args, scope) =>
      (await list(scope)).map(({ name }) => name).filter((name) => name.startsWith(args)),
    async run(args, { scope }) {
      if (!args) return { view: overview(await list(scope), scope) };
      const name = args.replace(/^\//, "");
      const entry = await find(name, scope);
      if (!entry) throw await unknown(name, scope);
      return { view: details(entry, scope) };
    },
  });
});

const contributed = (scope: Scope): SlashEntry[] =>
  [...scope.list(SlashCommands).values()].map((entry) => ({
    ...entry.data,
    name: entry.name,
    source: entry.plugin,
    load: () => entry.load(),
  }));

/** One source that fails must not take the others' commands with it. */
async function discovered(scope: Scope): Promise<SlashEntry[]> {
  const entries: SlashEntry[] = [];
  for (const source of scope.list(SlashSources).values()) {
    try {
      const commandsIn = await source.load();
      for (const [name, command] of await commandsIn(scope))
        entries.push({ ...command, name, source: source.name, load: async () => command });
    } catch (error) {
      scope.use(Host).warn(`The commands of ${source.plugin} are missing: ${explain(error)}`, error);
    }
  }
  return entries;
}

async function list(scope: Scope): Promise<SlashEntry[]> {
  const entries = [...(await discovered(scope)), ...contributed(scope)];
  const byName = new Map(entries.map((entry) => [entry.name, entry]));
  return [...byName.values()].toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

async function find(name: string, scope: Scope): Promise<SlashEntry | undefined> {
  const own = contributed(scope);
  const exact = own.find((entry) => entry.name === name);
  if (exact) return exact;
  const others = (await discovered(scope)).toReversed();
  return (
    others.find((entry) => entry.name === name) ?? [...own, ...others].find((entry) => entry.aliases?.includes(name))
  );
}

async function run(line: string, context: SlashContext): ReturnType<Slash["run"]> {
  const { scope } = context;
  const [, name, args = ""] = COMMAND_LINE.exec(line.trimEnd()) ?? [];
  if (name === undefined) return undefined;
  const entry = await find(name, scope);
  if (!entry && existsSync(`/${name}`)) return undefined;
  if (!entry) throw await unknown(name, scope);
  if (entry.interactive && !scope.has(Chat)) {
    const remedy = "Run tenon in a terminal, without -p.";
    throw new UsageError(`/${name} works only in an interactive session.`, { code: "not_interactive", remedy });
  }
  if (entry.idle && scope.use(Session).busy) {
    const remedy = "Wait for it to finish, or interrupt it.";
    throw new TenonError(`/${name} cannot run while the agent is working.`, { code: "session_busy", remedy });
  }
  return (await (await entry.load()).run(args, context)) ?? {};
}

async function unknown(name: string, scope: Scope): Promise<UsageError> {
  const meant = nearest(
    name,
    (await list(scope)).map((entry) => entry.name),
  );
  return new UsageError(`There is no command /${name}.`, {
    code: "unknown_command",
    remedy: meant ? `Did you mean /${meant}?` : "/help lists them. To send this as a prompt, start it with a space.",
  });
}
