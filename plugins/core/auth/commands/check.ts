// The commands that resolve the credential of --provider or --model.
import ms, { type StringValue } from "ms";
import { codeOf, explain, Host, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import type { ProviderEntry } from "tenon/plugin-api/catalog";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import { printable } from "tenon/plugin-api/kit/text";
import { Models } from "tenon/plugin-api/models";
import { REFRESH_MARGIN_MS, storeCommand, type Keyring } from "../keyring.ts";
import { lifeOf } from "../store.ts";
import { providerNamed } from "./arguments.ts";

const EXIT_CODES = { ready: 0, not_ready: 1, invalid: 2 };

async function chosenProvider(scope: Scope): Promise<ProviderEntry> {
  const [provider, model] = ["provider", "model"].map((flag) => scope.use(Args).string(flag));
  if (model) {
    const found = await (
      await scope.load(Models)
    )
      .select(scope, { choice: { provider, model } })
      .catch((error: unknown) => {
        // A missing key is no mistake in the command, so it has the same exit code as with --provider.
        throw codeOf(error) === "missing_key" ? new TenonError(explain(error), { code: "missing_key" }) : error;
      });
    return { ...providerNamed(scope, found.provider), baseUrl: found.baseUrl };
  }
  if (provider) return providerNamed(scope, provider);
  throw new UsageError("This command needs --provider or --model.", {
    code: "bad_flag",
    remedy: "For example: --provider openai",
  });
}

const missing = (what: string, provider: ProviderEntry, remedy = `Run \`${storeCommand(provider)}\`.`): TenonError =>
  new TenonError(`There is no ${what} for ${provider.id}.`, { code: "missing_key", remedy });

/** Throws if the provider is not ready. */
async function inspect(
  provider: ProviderEntry,
  scope: Scope,
  keyring: Keyring,
): Promise<{ authType: string; source: string | undefined; secret: string | undefined }> {
  const [stored, source] = [keyring.storedFor(provider), keyring.sourceOf(provider)];
  if (stored?.type === "oauth" && scope.use(Args).has("no-refresh")) {
    if (lifeOf(stored) > 0) return { authType: "oauth", source, secret: stored.access };
    throw new TenonError(`The sign-in to ${provider.id} has expired.`, {
      code: "expired",
      remedy: "Leave out --no-refresh to renew it.",
    });
  }
  const { apiKey } = await keyring.resolve(provider, scope, scope.use(Terminal).signal);
  if (apiKey) return { authType: stored?.type ?? "api_key", source, secret: apiKey };
  const ambient = provider.ambientEnv?.find((name) => scope.use(Host).env[name]);
  if (!ambient && !provider.keyless) throw missing("API key", provider);
  return { authType: ambient ? "ambient" : "none", source: ambient, secret: undefined };
}

export async function check(scope: Scope, keyring: Keyring): Promise<number> {
  const args = scope.use(Args);
  let id = args.string("provider");
  try {
    const provider = await chosenProvider(scope);
    id = provider.id;
    const { secret, ...found } = await inspect(provider, scope, keyring);
    const credentials = args.has("credentials") ? secret : undefined;
    printReport(scope, { status: "ready", provider: id, ...found, credentials }, `${credentials ?? "ready"}\n`);
    return EXIT_CODES.ready;
  } catch (error) {
    if (!(error instanceof TenonError)) throw error;
    const status = error instanceof UsageError ? "invalid" : "not_ready";
    printReport(scope, { status, provider: id, reason: error.code, message: explain(error) }, `${status}\n`);
    if (!args.has("json")) scope.use(Terminal).stderr.write(printable(`tenon: ${explain(error)}\n`));
    return EXIT_CODES[status];
  }
}

export async function printApiKey(scope: Scope, keyring: Keyring): Promise<void> {
  const provider = await chosenProvider(scope);
  if (keyring.storedFor(provider)?.type === "oauth" && provider.oauth?.exchange !== "key")
    throw missing("API key", provider, "It has a sign-in: use `tenon auth print-bearer-token`.");
  const { apiKey } = await keyring.resolve({ ...provider, headers: {} }, scope, scope.use(Terminal).signal);
  if (!apiKey) throw missing("API key", provider);
  scope.use(Terminal).stdout.write(`${apiKey}\n`);
}

export async function printBearerToken(scope: Scope, keyring: Keyring): Promise<void> {
  const asked = scope.use(Args).string("min-expiry") ?? "0s";
  if (!/^\d{1,12}(\.\d{1,6})?(ms|s|m|h)$/i.test(asked)) {
    const remedy = "Give a number with ms, s, m or h, such as 30m.";
    throw new UsageError(`--min-expiry cannot be "${asked}".`, { code: "bad_flag", remedy });
  }
  const [minLifeMs, provider] = [ms(asked as StringValue), await chosenProvider(scope)];
  const stored = keyring.storedFor(provider);
  if (stored?.type !== "oauth")
    throw missing("OAuth sign-in", provider, provider.oauth ? undefined : "Use `tenon auth print-api-key`.");
  const signIn = await keyring.renewed(provider, stored, Math.max(minLifeMs, REFRESH_MARGIN_MS));
  if (lifeOf(signIn) < minLifeMs) {
    throw new TenonError(`No token for ${provider.id} that lasts ${asked} could be had.`, {
      code: "expired",
      remedy: `This one has ${ms(lifeOf(signIn))} left. Ask for less, or sign in again.`,
    });
  }
  scope.use(Terminal).stdout.write(`${signIn.access}\n`);
}
