import { UsageError, type Scope } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import { Args } from "tenon/plugin-api/cli";
import { suggest } from "tenon/plugin-api/kit/suggest";
import { originOf } from "../keyring.ts";

export const wordsOf = (scope: Scope): string[] => [...scope.use(Args).positionals, ...scope.use(Args).literals];

export function providerNamed(scope: Scope, typed: string): ProviderEntry {
  const providers = scope.use(Catalog).providers(scope);
  const found = providers.get(typed) ?? providers.get(typed.toLowerCase());
  if (found) return found;
  // A long word here may well be a key, typed in the wrong place.
  throw new UsageError(typed.length > 24 ? "There is no such provider." : `There is no provider "${typed}".`, {
    code: "unknown_provider",
    remedy: suggest(typed, providers.keys(), "See `tenon providers`, or add it to models.json."),
  });
}

/** The provider that a credential is about to be stored for, and the origin that it will be bound to. */
export function destination(scope: Scope): { provider: ProviderEntry; origin: string } {
  const provider = providerNamed(scope, wordsOf(scope)[0] ?? "");
  const origin = originOf(provider);
  if (origin !== undefined && !scope.use(Args).has("base-url")) return { provider, origin };
  throw new UsageError(
    `A credential is stored for ${provider.id}'s own base URL, ${origin ? "not for --base-url" : "and it has none"}.`,
    {
      code: "bad_base_url",
      remedy: `Give it a baseUrl in models.json${provider.baseUrlEnv ? `, or set ${provider.baseUrlEnv}` : ""}.`,
    },
  );
}
