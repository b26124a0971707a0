import { definePlugin, Host, Schemas } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import { Commands } from "tenon/plugin-api/cli";
import type { ModelInfo, ModelTraits } from "tenon/plugin-api/models";
import { familyTraits } from "./families.ts";
import { readModelsFile } from "./models-file.ts";
import { mergeProviders } from "./providers.ts";
import { createRows } from "./rows.ts";
import { findRow, pricesAt, type Row } from "./table.ts";

export default definePlugin(async (ctx) => {
  const host = ctx.use(Host);
  const changes = await readModelsFile(host.home, ctx.use(Schemas));
  const rowsOf = createRows(host.home);

  ctx.provide(Catalog, {
    providers: (scope) => mergeProviders(scope, changes, host.env),
    async models(provider) {
      const own = provider.models?.map(({ id }) => id) ?? [];
      const all = await rowsOf(provider.catalog);
      const rows = all.filter(({ id, unlisted }) => !unlisted && !own.includes(id));
      return [
        ...own.map((id) => describe(provider, id, findRow(all, id))),
        ...rows.map((row) => describe(provider, row.id, row)),
      ];
    },
    describe: async (provider, id, reported) =>
      describe(provider, id, findRow(await rowsOf(provider.catalog), id), reported),
  });
  ctx.contribute(Commands, "models refresh", {
    run: async (scope) => (await import("./update.ts")).updateCatalog(scope),
  });
});

function describe(provider: ProviderEntry, id: string, row: Row | undefined, reported?: ModelInfo): ModelInfo {
  // A local server's `gpt-oss` or `deepseek-r1` takes none of its hosted namesake's parameters.
  const family = provider.keyless && provider.api !== "anthropic-messages" ? [] : familyTraits(id);
  const layers: (ModelTraits | undefined)[] = [
    { compat: provider.compat },
    ...family,
    row && { name: row.name, contextWindow: row.contextWindow, cost: pricesAt(row, new Date()) },
    reported,
    provider.models?.find((model) => model.id === id),
    provider.modelOverrides?.[id],
  ];
  return { ...layers.reduce<ModelTraits>(overlay, {}), id };
}

function overlay(lower: ModelTraits, upper: ModelTraits = {}): ModelTraits {
  const { cost } = upper;
  return {
    ...lower,
    ...Object.fromEntries(Object.entries(upper).filter(([, value]) => value !== undefined)),
    compat: { ...lower.compat, ...upper.compat },
    thinkingLevelMap: { ...lower.thinkingLevelMap, ...upper.thinkingLevelMap },
    ...(cost && {
      cost: { ...cost, cacheRead: cost.cacheRead ?? cost.input, cacheWrite: cost.cacheWrite ?? cost.input },
    }),
  };
}
