import { definePlugin, Host } from "tenon/plugin-api";
import type { ProviderEntry } from "tenon/plugin-api/catalog";
import { Credentials } from "tenon/plugin-api/credentials";

export default definePlugin((ctx) => {
  const { env } = ctx.use(Host);
  const sourceOf = (provider: ProviderEntry): string | undefined => provider.env?.find((name) => env[name]?.trim());
  ctx.provide(Credentials, {
    sourceOf,
    resolve: async (provider) => ({ apiKey: env[sourceOf(provider) ?? ""]?.trim() }),
  });
});
