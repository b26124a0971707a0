import { Settings, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { fullName, modelChoice, splitLevel } from "tenon/plugin-api/kit/model-names";
import { levelsOf } from "tenon/plugin-api/kit/thinking";
import { Models } from "tenon/plugin-api/models";
import { SlashCommands, type SlashCommand, type SlashContext, type SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import { Directory } from "./directory.ts";
import { looseMatches } from "./matching.ts";
import { candidates, switchTo } from "./switching.ts";

const SAVE = { id: "save", key: "ctrl+s", label: "use it and make it the default" };

/** What `/scoped-models` has saved, which the running settings do not show. */
const chosenScopes = new WeakMap<Models, readonly string[]>();

const note = (text: string): SlashResult => ({ view: { type: "text", tone: "muted", text } });

const after = <T>(items: readonly T[], index: number, step: number): T | undefined =>
  items.at((Math.max(index, step < 0 ? 0 : -1) + step) % items.length);

async function scopedNames(scope: Scope): Promise<readonly string[]> {
  const models = scope.use(Models);
  const names = async (): Promise<string[]> =>
    (await models.scoped(scope)).map(
      ({ provider, model, thinking }) => `${provider}/${model}${thinking ? `:${thinking}` : ""}`,
    );
  return chosenScopes.get(models) ?? names();
}

async function use(pattern: string, scope: Scope): Promise<SlashResult> {
  const chosen = await switchTo(pattern, scope);
  return note(`Model: ${fullName(chosen)}${chosen.reasoning ? `, thinking ${chosen.thinkingLevel}` : ""}`);
}

async function cycle(step: number, scope: Scope): Promise<SlashResult> {
  const [names, current] = [await scopedNames(scope), fullName(scope.use(Session).model)];
  const next = after(
    names,
    names.findIndex((name) => splitLevel(name).name === current),
    step,
  );
  if (next !== undefined && splitLevel(next).name !== current) return use(next, scope);
  return note("There is no other model to cycle to. Choose some with /scoped-models.");
}

async function pickModel({ scope, signal }: SlashContext): Promise<SlashResult | undefined> {
  const current = fullName(scope.use(Session).model);
  if (!scope.has(Ui)) return { view: current };
  const choices = (await candidates(scope)).map(modelChoice);
  // A default that needs --base-url would stop every start without it.
  const actions = scope.use(Args).has("base-url") ? [] : [SAVE];
  const picked = await scope.use(Ui).pick({ title: "Model", choices, current, actions, signal });
  if (!picked) return undefined;
  const result = picked.value === current ? undefined : await use(picked.value, scope);
  if (picked.action !== SAVE.id) return result;
  await scope.use(Settings).save("user", "defaultProvider", () => undefined);
  const file = await scope.use(Settings).save("user", "defaultModel", () => picked.value);
  return note(`Model: ${picked.value}, saved as the default in ${file}`);
}

async function upgrade(args: string, context: SlashContext): Promise<SlashResult | void> {
  const command = context.scope.list(SlashCommands).get("model-upgrade");
  if (command) return (await command.load()).run(args, context);
  throw new TenonError("The model-upgrade plugin is off.", {
    code: "plugin_off",
    remedy: "Add -e builtin:model-upgrade.",
  });
}

export const model: SlashCommand = {
  /** It asks no server, since it runs at each key. */
  async complete(args, scope) {
    const { usable } = await new Directory(scope).allKnown();
    const words = ["next", "previous", "upgrade"].filter((word) => word.startsWith(args));
    return [...words, ...looseMatches(args, usable).map(fullName)];
  },
  run(args, context) {
    if (!args) return pickModel(context);
    if (/^upgrade(\s|$)/.test(args)) return upgrade(args.slice("upgrade".length).trim(), context);
    if (args === "next" || args === "previous") return cycle(args === "next" ? 1 : -1, context.scope);
    return use(args, context.scope);
  },
};

export const effort: SlashCommand = {
  complete: (args, scope) => levelsOf(scope.use(Session).model).filter((level) => level.startsWith(args)),
  async run(args, { scope, signal }) {
    const session = scope.use(Session);
    const [levels, current] = [levelsOf(session.model), session.model.thinkingLevel];
    if (!args && !scope.has(Ui)) return { view: current };
    if (levels.length === 1 && ["", "next"].includes(args)) return note(`${session.model.id} has no thinking levels.`);
    const choices = levels.map((value) => ({ value, label: value }));
    const word =
      args.toLowerCase() || (await scope.use(Ui).pick({ title: "Thinking", choices, current, signal }))?.value;
    if (word === undefined) return undefined;
    const level = word === "next" ? after(levels, levels.indexOf(current), 1) : levels.find((each) => each === word);
    if (!level)
      throw new UsageError(`${session.model.id} has no level "${word}".`, {
        code: "bad_arguments",
        remedy: `Choose from ${levels.join(", ")}.`,
      });
    session.model = { ...session.model, thinkingLevel: level };
    return note(`Thinking: ${level}`);
  },
};

export const scopedModels: SlashCommand = {
  async run(_, { scope, signal }) {
    const before = await scopedNames(scope);
    const chosen = new Map(before.map((name) => [splitLevel(name).name, name]));
    const all = (await scope.use(Models).available(scope)).map(modelChoice);
    const ordered = all.toSorted((a, b) => Number(chosen.has(b.value)) - Number(chosen.has(a.value)));
    const title = "Models to cycle through: choose to toggle, and close when done";
    let current: string | undefined;
    do {
      const choices = ordered.map((choice) => ({
        ...choice,
        label: `[${chosen.has(choice.value) ? "x" : " "}] ${choice.label}`,
      }));
      current = (await scope.use(Ui).pick({ title, choices, current, signal }))?.value;
      if (current !== undefined && !chosen.delete(current)) chosen.set(current, current);
    } while (current !== undefined);
    const names = [...chosen.values()];
    if (names.join() === before.join()) return undefined;
    chosenScopes.set(scope.use(Models), names);
    const file = await scope.use(Settings).save("user", "enabledModels", () => (names.length > 0 ? names : undefined));
    return note(`Saved ${names.join(", ") || "no models"} as enabledModels in ${file}`);
  },
};
