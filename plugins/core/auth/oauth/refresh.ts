import type { Scope } from "tenon/plugin-api";
import type { ProviderEntry } from "tenon/plugin-api/catalog";
import { ProviderError } from "tenon/plugin-api/providers";
import { lifeOf, type SignIn, type Store } from "../store.ts";
import { post, tokensOf } from "./server.ts";

/**
 * Refreshes under the file's lock, so that of several processes only one spends the refresh token. It
 * takes no signal: a refresh that is given up half-way would lose the token that replaces the spent one.
 */
export async function refresh(provider: ProviderEntry, seen: SignIn, store: Store, scope: Scope): Promise<SignIn> {
  const fail = (reason: string): ProviderError =>
    new ProviderError("account", `The sign-in to ${provider.id} could not be renewed: ${reason}.`, {
      remedy: `Run \`tenon auth login ${provider.id}\`.`,
    });
  let latest = seen;
  try {
    await store.update(async (entries) => {
      const current = entries.get(provider.id);
      if (current?.type !== "oauth" || current.origin !== seen.origin) throw fail("it was removed or replaced");
      latest = current;
      if (current.expires !== seen.expires && lifeOf(current) > 0) return;
      if (!current.refresh) throw fail("the server gave no refresh token");
      const fields = {
        grant_type: "refresh_token",
        refresh_token: current.refresh,
        client_id: provider.oauth?.clientId,
      };
      const tokens = tokensOf(await post(scope, current.tokenUrl, fields), fail);
      latest = { ...current, ...tokens, refresh: tokens.refresh ?? current.refresh };
      entries.set(provider.id, latest);
    });
  } catch (error) {
    // A token that has not expired yet is still worth using.
    if (!(error instanceof ProviderError) || lifeOf(latest) <= 0) throw error;
  }
  return latest;
}
