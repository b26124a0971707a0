import { defineSetting, explain, Host, Settings, type Contribution, type Scope } from "tenon/plugin-api";
import type { ToolDeclaration } from "tenon/plugin-api/messages";
import { Thread } from "tenon/plugin-api/threads";
import {
  ToolLimits,
  ToolPresenters,
  Tools,
  WantedTools,
  type Tool,
  type ToolData,
  type ToolInfo,
} from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { selectTools, type Candidate, type Selection } from "./selection.ts";

const DefaultTools = defineSetting<readonly string[] | undefined>("defaultTools");
const ToolSelection = defineSetting<Selection>("tools");

/** Fits the rules of every provider. */
const LEGAL_NAME = /^[A-Za-z_][\w-]{0,63}$/;

type ToolEntry = Contribution<Tool, ToolData>;

/** A tool whose manifest describes it is declared without running its plugin. */
async function describe(entry: ToolEntry): Promise<ToolData> {
  const { description, input, defaultActive, interactive, needsSetting, exposure, family, output, namespace } =
    entry.data.description && entry.data.input ? entry.data : await entry.load();
  const problem = (text: string): Error => new Error(`Left out the tool "${entry.name}" of ${entry.plugin}: ${text}`);
  if (!LEGAL_NAME.test(entry.name)) throw problem("a name is up to 64 letters, digits, _ and -.");
  if (!description || input?.["type"] !== "object")
    throw problem(`it needs a description, and an input schema of type "object".`);
  return { description, input, defaultActive, interactive, needsSetting, exposure, family, output, namespace };
}

export interface Offer {
  readonly declarations: readonly ToolDeclaration[];
  readonly reachable: readonly ToolInfo[];
  /** By scripts. */
  readonly callable: readonly ToolInfo[];
}

/** No presenter can hide one of `kept`. */
async function presented(
  tools: readonly ToolInfo[],
  kept: ReadonlySet<string>,
  scope: Scope,
): Promise<readonly ToolInfo[]> {
  let shown = tools;
  for (const [name, entry] of scope.list(ToolPresenters)) {
    if (!tools.some((tool) => tool.name === name && tool.isDeclared)) continue;
    const { description, hides } = await (await entry.load())(tools, scope);
    const hidden = new Set(hides?.filter((other) => !kept.has(other)));
    shown = shown.map((tool) =>
      tool.name === name ? { ...tool, description } : hidden.has(tool.name) ? { ...tool, isDeclared: false } : tool,
    );
  }
  return shown;
}

export async function wantedIn(scope: Scope, loaded: readonly string[]): Promise<string[]> {
  return loaded.concat(...(await Promise.all([...scope.list(WantedTools).values()].map((entry) => entry.load()))));
}

const hasEntries = (value: unknown): boolean => Object.keys(value ?? {}).length > 0;

async function makeOffer(scope: Scope, loaded: readonly string[]): Promise<Offer> {
  const tools: (ToolData & Candidate)[] = [];
  for (const entry of scope.list(Tools).values()) {
    try {
      const data = await describe(entry);
      const isDeferred = data.exposure === "deferred" || data.exposure === "codemode";
      const builtin = entry.plugin.startsWith("builtin:") && data.family === undefined;
      tools.push({ ...data, name: entry.name, builtin, isDeferred, defaultActive: data.defaultActive ?? !isDeferred });
    } catch (error) {
      scope.use(Host).warn(explain(error), error);
    }
  }
  const settings = scope.use(Settings);
  const wanted = await wantedIn(scope, loaded);
  const { declared, deferred } = selectTools(tools, settings.get(DefaultTools), settings.get(ToolSelection), wanted);
  const limits = await Promise.all([...scope.list(ToolLimits).values()].map((limit) => limit.load()));
  const thread = scope.has(Thread) ? scope.use(Thread) : undefined;
  const own = new Set(thread?.ownTools);
  const isAllowed = (name: string): boolean =>
    (declared.has(name) || deferred.has(name)) && limits.every((allows) => allows(name));
  const allowed = tools
    .filter(({ name }) => own.has(name) || isAllowed(name))
    .filter(({ interactive }) => !interactive || (scope.has(Ui) && !thread))
    .filter(({ needsSetting }) => !needsSetting || hasEntries(settings.get(defineSetting(needsSetting))))
    .map((tool) => ({ ...tool, isDeclared: declared.has(tool.name) || own.has(tool.name) }));
  const reachable = await presented(allowed, new Set([...own, ...wanted]), scope);
  const declarations = reachable
    .filter(({ isDeclared }) => isDeclared)
    .map(({ name, description, input }) => ({ name, description, parameters: input }));
  return { declarations, reachable, callable: reachable.filter(({ exposure }) => exposure !== "model-only") };
}

/** The function returns the same offer for as long as a scope's tools stay the same. */
export function createOffers(loadedIn: (scope: Scope) => readonly string[]): (scope: Scope) => Promise<Offer> {
  const cache = new WeakMap<object, { readonly basis: readonly unknown[]; readonly offer: Promise<Offer> }>();
  return (scope) => {
    const [entries, loaded] = [scope.list(Tools), loadedIn(scope)];
    const basis = [scope.list(ToolLimits), scope.list(WantedTools), scope.use(Settings), loaded];
    const known = cache.get(entries);
    if (known?.basis.every((part, index) => part === basis[index])) return known.offer;
    const offer = makeOffer(scope, loaded);
    cache.set(entries, { basis, offer });
    return offer;
  };
}
