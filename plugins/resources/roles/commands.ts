import type { Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Chat } from "tenon/plugin-api/chat";
import { Args } from "tenon/plugin-api/cli";
import { printResources, resourcesView } from "tenon/plugin-api/kit/resource-report";
import type { Role } from "tenon/plugin-api/roles";
import type { SlashCommand } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import { adopt, drop, usersRole } from "./adopt.ts";
import type { Library } from "./library.ts";
import { choose, NONE, wantedRole } from "./wanted.ts";

export function list(scope: Scope, library: Library): void {
  printResources(scope, library.all(scope), ({ internal = false }) => ({ internal }));
}

function choicesOf(scope: Scope, library: Library): { value: string; label: string; detail: string }[] {
  const roles = [...library.all(scope).byName.values()].filter(({ internal }) => !internal);
  return [{ name: NONE, description: "No role" }, ...roles].map(({ name, description }) => ({
    value: name,
    label: name,
    detail: description,
  }));
}

export const roleCommand = (library: Library): SlashCommand => ({
  complete: (args, scope) => choicesOf(scope, library).flatMap(({ value }) => (value.startsWith(args) ? [value] : [])),
  async run(args, { scope, signal }) {
    if (args === "list" || (!args && !scope.has(Ui))) return { view: resourcesView(library.all(scope)) };
    if (args.startsWith("show ")) return { view: describe(await library.get(scope, args.slice(5).trim())) };
    const picker = { title: "Role", choices: choicesOf(scope, library), current: wantedRole(scope) ?? NONE, signal };
    const name = args.toLowerCase() || (await scope.use(Ui).pick(picker))?.value;
    return name === undefined ? undefined : { view: await change(scope, name, library) };
  },
});

async function change(scope: Scope, name: string, library: Library): Promise<View> {
  const [session, current] = [scope.use(Session), wantedRole(scope) ?? NONE];
  const isExpert = (role: string): boolean => library.all(scope).byName.get(role)?.path !== undefined;
  const isSaved = !scope.use(Args).has("no-session") && session.conversation.messages.length > 0;
  if (scope.has(Chat) && isSaved && name !== current && isExpert(name) && isExpert(current)) {
    await usersRole(scope, name);
    const chat = scope.use(Chat);
    await chat.open({ target: { kind: "fork", id: session.log.id } });
    await adopt(chat.session.scope, name);
    choose(chat, name);
    return `The role is now ${name}, in a fork. Session ${session.log.id} stays as ${current} left it.`;
  }
  if (name === NONE) drop(session);
  else await adopt(scope, name);
  if (scope.has(Chat)) choose(scope.use(Chat), name);
  return name === NONE ? "There is no role now." : `The role is now ${name}.`;
}

function describe({ description, prompt, tools, excludeTools, readOnly, model }: Role): View {
  const rows = [
    ["Tools", tools ? tools.join(", ") || "none" : "all"],
    ["Except", excludeTools?.join(", ") ?? ""],
    ["Changes", readOnly ? "none: it is read-only" : ""],
    ["Model", model ?? ""],
  ].filter(([, value]) => value);
  return {
    type: "group",
    title: description,
    children: [
      { type: "table", rows },
      { type: "markdown", text: prompt },
    ],
  };
}
