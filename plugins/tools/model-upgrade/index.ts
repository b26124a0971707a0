import { join } from "node:path";
import { definePlugin, defineSetting, Host, Settings, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Catalog } from "tenon/plugin-api/catalog";
import { fullName, hiddenBy, splitLevel, type ModelName } from "tenon/plugin-api/kit/model-names";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import { changeWhereSaved } from "tenon/plugin-api/kit/saved-settings";
import { Models } from "tenon/plugin-api/models";
import { defineTool, Tools } from "tenon/plugin-api/tools";
import { SlashCommands, type SlashCommand } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import { successorsOf, type Successors } from "./successors.ts";

/** The settings that name models: as a value, as list items or as keys. Deny patterns are never moved. */
const REFERENCES = [
  "defaultModel",
  "enabledModels",
  "modelThinkingLevels",
  "modelPolicy.allow",
  "decision.model",
  "goal.evaluatorModel",
];

type Upgrade = ModelName & Successors;

const tool = defineTool({
  description: "List newer versions of the user's models, or apply them to the settings. Only when the user asks.",
  input: {
    type: "object",
    properties: {
      action: { enum: ["list", "apply"], type: "string" },
      model: { type: "string", description: "Only this one." },
    },
    required: ["action"],
  },
  effects: ({ action }, scope) =>
    action === "apply" ? [{ kind: "write", path: join(scope.use(Host).home, "settings.json") }] : [],
  run: async ({ action, model }, { scope }) => {
    const upgrades = (await findUpgrades(scope)).filter((upgrade) => model === undefined || names(model, upgrade));
    return { text: action === "apply" ? await apply(upgrades, scope) : listing(upgrades) };
  },
});

const command: SlashCommand = {
  async run(args, { scope, signal }) {
    const upgrades = await findUpgrades(scope);
    const view = listing(upgrades);
    if (!upgrades.some(({ confident }) => confident)) return { view };
    const question = { title: "Move your settings to these models?", view, options: ["Yes", "No"], signal };
    const agreed = args === "apply" || (scope.has(Ui) && (await scope.use(Ui).select(question)) === "Yes");
    return {
      view: agreed ? await apply(upgrades, scope) : `${view}\n/model upgrade apply moves your settings to them.`,
    };
  },
};

function listing(upgrades: readonly Upgrade[]): string {
  const lines = upgrades.map(({ confident, candidates, ...name }) => {
    const others = candidates.length > 0 ? ` (other variants, never applied: ${candidates.join(", ")})` : "";
    return `${fullName(name)} -> ${confident ?? "nothing of the same variant"}${others}`;
  });
  return lines.join("\n") || "The catalog has nothing newer. `tenon update --models` refreshes it.";
}

async function apply(upgrades: readonly Upgrade[], scope: Scope): Promise<string> {
  if (upgrades.length === 0) return listing(upgrades);
  const files = new Set<string>();
  for (const path of REFERENCES)
    for (const file of await changeWhereSaved(scope, path, (value) => upgraded(value, upgrades))) files.add(file);
  const outcome =
    files.size > 0
      ? `Changed ${[...files].join(", ")}, for the next start.`
      : "No settings file names them, so none was changed.";
  return `${listing(upgrades)}\n${outcome}`;
}

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "model_upgrade", tool);
  ctx.contribute(SlashCommands, "model-upgrade", command);
});

const names = (reference: string, model: ModelName): boolean =>
  [model.id, fullName(model)].includes(splitLevel(reference).name);

function referencesIn(scope: Scope): string[] {
  return REFERENCES.flatMap((path) => {
    const [setting = "", ...keys] = path.split(".");
    const value = valueAt(scope.use(Settings).get(defineSetting(setting)), keys);
    return isRecord(value) ? Object.keys(value) : [value].flat().filter((item) => typeof item === "string");
  });
}

async function findUpgrades(scope: Scope): Promise<Upgrade[]> {
  const [catalog, { policy }, running] = [scope.use(Catalog), scope.use(Models), scope.use(Session).model];
  const usualProvider =
    scope.use(Settings).get(defineSetting<string | undefined>("defaultProvider")) ?? running.provider;
  const providers = catalog.providers(scope);
  const upgrades = new Map<string, Upgrade>();
  for (const { name } of [fullName(running), ...referencesIn(scope)].map(splitLevel)) {
    const [prefix = "", ...rest] = name.split("/");
    const model =
      rest.length > 0 && providers.has(prefix)
        ? { provider: prefix, id: rest.join("/") }
        : { provider: usualProvider, id: name };
    const provider = providers.get(model.provider);
    if (!provider || /[*?]/.test(name)) continue;
    const usable = (await catalog.models(provider)).filter(
      ({ id, type = "chat" }) => type === "chat" && !hiddenBy({ ...policy, allow: [] }, { ...model, id }),
    );
    const successors = successorsOf(
      model.id,
      usable.map(({ id }) => id),
    );
    if (successors.confident || successors.candidates.length > 0)
      upgrades.set(fullName(model), { ...model, ...successors });
  }
  return [...upgrades.values()];
}

/** Keeps a reference's provider prefix and `:level` as they were written. */
function upgraded(value: unknown, upgrades: readonly Upgrade[]): unknown {
  if (Array.isArray(value)) return [...new Set(value.map((item) => upgraded(item, upgrades)))];
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [upgraded(key, upgrades), item]));
  if (typeof value !== "string") return value;
  const { id = "", confident } = upgrades.find((upgrade) => names(value, upgrade)) ?? {};
  const at = value.lastIndexOf(id);
  return confident === undefined ? value : value.slice(0, at) + confident + value.slice(at + id.length);
}
