import { defineSetting, explain, Host, Settings, type Contribution, type Scope } from "tenon/plugin-api";
import type { ToolDeclaration } from "tenon/plugin-api/messages";
import { Tools, type Tool, type ToolData } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { selectTools, type Selection } from "./selection.ts";

const DefaultTools = defineSetting<readonly string[] | undefined>("defaultTools");
const ToolSelection = defineSetting<Selection>("tools");

/** Fits the rules of every provider. */
const LEGAL_NAME = /^[A-Za-z_][\w-]{0,63}$/;

type ToolEntry = Contribution<Tool, ToolData>;

/** A tool whose manifest describes it is declared without running its plugin. */
async function describe(entry: ToolEntry): Promise<ToolData> {
  const { description, input, defaultActive, interactive } =
    entry.data.description && entry.data.input ? entry.data : await entry.load();
  const problem = (text: string): Error => new Error(`Left out the tool "${entry.name}" of ${entry.plugin}: ${text}`);
  if (!LEGAL_NAME.test(entry.name)) throw problem("a name is up to 64 letters, digits, _ and -.");
  if (!description || input?.["type"] !== "object")
    throw problem(`it needs a description, and an input schema of type "object".`);
  return { description, input, defaultActive, interactive };
}

async function declare(scope: Scope, entries: Iterable<ToolEntry>): Promise<ToolDeclaration[]> {
  const tools = [];
  for (const entry of entries) {
    try {
      const { description, input, defaultActive = true, interactive } = await describe(entry);
      tools.push({
        name: entry.name,
        description,
        input,
        defaultActive,
        interactive,
        builtin: entry.plugin.startsWith("builtin:"),
      });
    } catch (error) {
      scope.use(Host).warn(explain(error), error);
    }
  }
  const settings = scope.use(Settings);
  const selected = new Set(selectTools(tools, settings.get(DefaultTools), settings.get(ToolSelection)));
  return tools
    .filter(({ name, interactive }) => selected.has(name) && (!interactive || scope.has(Ui)))
    .map(({ name, description, input }) => ({ name, description, parameters: input }));
}

/** The function returns the same array for as long as a scope's tools stay the same. */
export function createDeclarations(): (scope: Scope) => Promise<readonly ToolDeclaration[]> {
  const cache = new WeakMap<object, Promise<ToolDeclaration[]>>();
  return (scope) => {
    const entries = scope.list(Tools);
    const declarations = cache.get(entries) ?? declare(scope, entries.values());
    cache.set(entries, declarations);
    return declarations;
  };
}
