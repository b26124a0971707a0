import type { Scope } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import { Args } from "tenon/plugin-api/cli";
import { fullName, hiddenBy, shortCount } from "tenon/plugin-api/kit/model-names";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { levelsOf } from "tenon/plugin-api/kit/thinking";
import type { ModelPolicy } from "tenon/plugin-api/models";
import { Directory, isOnLocalNetwork, type Listing } from "./directory.ts";
import { looseMatches } from "./matching.ts";

function modelRow(model: Listing): string[] {
  const { cost, type = "chat", reasoning, input } = model;
  const traits = [
    type !== "chat" && `${type} model`,
    reasoning && "thinking",
    input?.includes("image") === false && "text only",
  ];
  return [
    fullName(model),
    shortCount(model.contextWindow),
    cost ? `${cost.input} / ${cost.output}` : "?",
    traits.filter(Boolean).join(", "),
  ];
}

export async function available(directory: Directory, includeLocked: boolean): Promise<Listing[]> {
  const { usable, locked } = await directory.allKnown();
  const models = new Map([...usable, ...(includeLocked ? locked : [])].map((model) => [fullName(model), model]));
  for (const reported of await directory.askAll()) {
    const provider = directory.providers.get(reported.provider);
    if (provider)
      models.set(fullName(reported), {
        ...reported,
        ...(await directory.scope.use(Catalog).describe(provider, reported.id, reported)),
      });
  }
  return [...models.values()];
}

export async function listModels(scope: Scope, policy: ModelPolicy, search: string): Promise<void> {
  const all = await available(new Directory(scope), scope.use(Args).has("all"));
  const matching = new Set(looseMatches(search, all));
  const found = all.filter((model) => matching.has(model));
  const shown = found.filter((model) => !hiddenBy(policy, model));
  const hidden = {
    count: found.length - shown.length,
    by: [...new Set(found.flatMap((model) => hiddenBy(policy, model) ?? []))],
  };

  const none =
    all.length > 0
      ? `No model that you can use matches "${search}".\n`
      : "No provider has a key or a running server. See `tenon providers`, or `tenon models list --all`.\n";
  const table =
    shown.length > 0 ? columns([["MODEL", "WINDOW", "$/M IN / OUT", "NOTES"], ...shown.map(modelRow)]) : none;
  const note = hidden.count > 0 ? `${hidden.count} hidden by modelPolicy: ${hidden.by.join("; ")}\n` : "";
  const models = shown.map(({ compat: _compat, thinkingLevelMap: _map, ...model }, index) => ({
    ...model,
    thinkingLevels: levelsOf(shown[index] ?? model),
  }));
  printReport(scope, { models, hidden }, table + note);
}

interface Readiness {
  /** `null` when a server would have to be asked. */
  readonly ready: boolean | null;
  readonly detail: string;
}

async function readinessOf(provider: ProviderEntry, directory: Directory, mayAsk: boolean): Promise<Readiness> {
  const { baseUrl, baseUrlEnv, env = [], oauth, id } = provider;
  if (provider.managed) return { ready: null, detail: `started on use: --model ${id}/<name>` };
  if (baseUrl === undefined)
    return { ready: false, detail: `needs --base-url${baseUrlEnv ? ` or ${baseUrlEnv}` : ""}` };
  const source = await directory.credentialSource(provider);
  if (!provider.keyless) {
    const ways = [...env.slice(0, 1), `tenon auth ${oauth ? "login" : "set"} ${id}`];
    return source
      ? { ready: true, detail: `credentials from ${source}` }
      : { ready: false, detail: `needs ${ways.join(", or ")}` };
  }
  if (!mayAsk || !isOnLocalNetwork(provider)) return { ready: null, detail: `needs no key; ${baseUrl} was not asked` };
  const models = await directory.ask(provider);
  return models
    ? { ready: models.length > 0, detail: `models at ${baseUrl}: ${models.length}` }
    : { ready: false, detail: `not running at ${baseUrl}` };
}

export async function listProviders(scope: Scope): Promise<void> {
  const directory = new Directory(scope);
  const askable = scope.use(Args).has("no-local-check") ? [] : await directory.askable();
  const providers = await Promise.all(
    [...directory.providers.values()].map(async (provider) => {
      const { id, name, api, baseUrl, defaultModel } = provider;
      return {
        id,
        name,
        api,
        baseUrl,
        defaultModel,
        ...(await readinessOf(provider, directory, askable.includes(provider))),
      };
    }),
  );
  const rows = providers.map(({ id, ready, detail }) => [id, ready === null ? "?" : ready ? "yes" : "no", detail]);
  printReport(scope, providers, columns([["PROVIDER", "READY", "DETAIL"], ...rows]));
}
