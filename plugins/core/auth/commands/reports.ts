import { explain, Host, type Scope } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import type { Keyring } from "../keyring.ts";
import { lifeOf, type Stored } from "../store.ts";
import { isCommand } from "../values.ts";
import { providerNamed, wordsOf } from "./arguments.ts";

/** A command's text is not shown, since it may hold a secret of its own. */
function masked(stored: Stored): string {
  const secret = stored.type === "oauth" ? stored.access : stored.key;
  if (stored.type === "api_key" && isCommand(secret)) return "!command";
  if (stored.type === "api_key" && /^\$\{?[A-Z_][A-Z\d_]*\}?$/.test(secret)) return secret;
  return `****${secret.length >= 20 ? secret.slice(-4) : ""}`;
}

export function list(scope: Scope, { store }: Keyring): void {
  const rows = [...store.read()].map(([provider, stored]) => ({
    provider,
    type: stored.type,
    masked: masked(stored),
    origin: stored.origin,
  }));
  const table = columns([["provider", "type", "credential", "sent to"], ...rows.map((row) => Object.values(row))]);
  printReport(
    scope,
    rows,
    rows.length > 0 ? table : "Nothing is stored. Add a key with `tenon auth set <provider>`.\n",
  );
}

function noteOn(provider: ProviderEntry, keyring: Keyring): string | undefined {
  try {
    const stored = keyring.storedFor(provider);
    if (stored?.type !== "oauth") return undefined;
    if (lifeOf(stored) > 0 || stored.refresh) return "signed in";
    return `expired: run \`tenon auth login ${provider.id}\``;
  } catch (error) {
    return explain(error).replace("\n", " ");
  }
}

/** Runs no command and makes no request. */
export function status(scope: Scope, keyring: Keyring): void {
  const [[typed], { env }] = [wordsOf(scope), scope.use(Host)];
  const providers = typed ? [providerNamed(scope, typed)] : [...scope.use(Catalog).providers(scope).values()];
  const rows = providers
    .map((provider) => ({
      provider: provider.id,
      source: keyring.sourceOf(provider) ?? provider.ambientEnv?.find((name) => env[name]) ?? null,
      note: noteOn(provider, keyring) ?? (provider.keyless ? "needs no key" : undefined),
    }))
    .filter(({ source }) => typed || source);
  const cells = rows.map(({ provider, source, note = "" }) => [provider, source ?? "none", note]);
  const table = columns([["provider", "key from", ""], ...cells]);
  printReport(scope, rows, rows.length > 0 ? table : "No provider has a key. See `tenon providers`.\n");
}
