// What the editor offers beside the prompt: the mode, the model, its thinking and the commands.
import type { Session } from "tenon/plugin-api/agent";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { levelsOf } from "tenon/plugin-api/kit/thinking";
import { Models } from "tenon/plugin-api/models";
import { PERMISSION_MODES, Permissions } from "tenon/plugin-api/permissions";
import { Slash } from "tenon/plugin-api/slash";
import { badParams, type Command, type Option } from "./editor.ts";

const SETTERS = new Map([
  ["mode", "/mode"],
  ["model", "/model"],
  ["thinking", "/effort"],
]);

/** These need a terminal, or turn to another session, which is the editor's to do. */
const UNLISTED = new Set(["clear", "exit", "resume", "fork", "branch", "import", "copy", "keybindings", "theme"]);

const plain = (values: Iterable<string>): Option["options"] => [...values].map((value) => ({ value, name: value }));

export async function modelNames({ scope, model }: Session): Promise<string[]> {
  return [model, ...(await scope.use(Models).available(scope))].map(fullName);
}

export async function optionsOf({ scope, model }: Session, models: readonly string[]): Promise<Option[]> {
  const name = fullName(model);
  const options: Option[] = [
    { id: "model", name: "Model", category: "model", currentValue: name, options: plain(new Set([...models, name])) },
  ];
  if (scope.has(Permissions)) {
    const currentValue = (await scope.load(Permissions)).mode(scope);
    const modes = [...PERMISSION_MODES].map(([value, description]) => ({ value, name: value, description }));
    options.unshift({ id: "mode", name: "Mode", category: "mode", currentValue, options: modes });
  }
  const levels = plain(levelsOf(model));
  if (levels.length === 1) return options;
  const currentValue = model.thinkingLevel;
  return [...options, { id: "thinking", name: "Thinking", category: "thought_level", currentValue, options: levels }];
}

export async function setOption({ scope, closing }: Session, id: string, value: unknown): Promise<void> {
  const command = SETTERS.get(id);
  if (!command) throw badParams(`There is no option "${id}". Choose from ${[...SETTERS.keys()].join(", ")}.`);
  if (typeof value !== "string" || !value.trim()) throw badParams(`The option ${id} takes one of its values.`);
  await scope.use(Slash).run(`${command} ${value}`, { scope, signal: closing });
}

export async function commandsOf({ scope }: Session): Promise<Command[]> {
  const entries = await scope.use(Slash).list(scope);
  return entries
    .filter(({ name, source }) => !(UNLISTED.has(name) && source.startsWith("builtin:")))
    .map(({ name, description = "", args }) => ({ name, description, hint: args }));
}
