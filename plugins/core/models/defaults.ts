// The model to use when the user names none.
import { UsageError } from "tenon/plugin-api";
import type { ProviderEntry } from "tenon/plugin-api/catalog";
import type { ModelName } from "tenon/plugin-api/kit/model-names";
import type { ModelPolicy } from "tenon/plugin-api/models";
import { isOnLocalNetwork, type Directory, type Listing } from "./directory.ts";
import { allowed, looseMatches } from "./matching.ts";

const WAYS_TO_A_MODEL = `The quickest ways to get one:
  1. Export a key that you have: ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, ... (\`tenon providers\` lists them).
  2. Sign in to OpenRouter in the browser: tenon auth login openrouter
  3. Run one on this machine: start Ollama or LM Studio, or pass --model local/<GGUF file or Hugging Face name>.`;

/** The rank of the providers that models.json adds. */
const OWN_RANK = 0;

/** The default model of the first provider that has a key or, failing that, a model on a running server. */
export async function automaticModel(directory: Directory, policy: ModelPolicy): Promise<ModelName> {
  let local: Promise<Listing[]> | undefined;
  let silent: ProviderEntry | undefined;
  for (const provider of ranked(directory)) {
    const isOwn = provider.rank === OWN_RANK;
    // Someone who set up a server does not expect a vendor to get their code while it is down.
    if (silent && !isOwn) break;
    // Credentials that are there for other work, such as AWS keys, are no request to send code anywhere.
    if (!provider.keyless && (await directory.keySource(provider)) === undefined) continue;
    const mustAsk = provider.discover && (provider.defaultModel === undefined || isOnLocalNetwork(provider));
    const ask = async (): Promise<Listing[]> =>
      provider.keyless && !isOwn
        ? (await (local ??= directory.askAll())).filter((model) => model.provider === provider.id)
        : ((await directory.ask(provider)) ?? []);
    const served = mustAsk ? await ask() : [];
    if (mustAsk && served.length === 0) {
      if (isOwn) silent ??= provider;
      continue;
    }
    const found = usualModel(provider, [...(await directory.known(provider)), ...served], policy);
    if (found) return found;
  }
  throw silent ? noAnswer(silent) : noModel(policy);
}

/** The model to use when only its provider is named. */
export async function defaultModelOf(
  provider: ProviderEntry,
  directory: Directory,
  policy: ModelPolicy,
): Promise<ModelName | undefined> {
  const served = provider.discover && provider.defaultModel === undefined ? await directory.ask(provider) : undefined;
  return usualModel(provider, [...(await directory.known(provider)), ...(served ?? [])], policy);
}

function ranked({ providers }: Directory): ProviderEntry[] {
  return [...providers.values()]
    .filter(({ rank }) => rank !== undefined)
    .toSorted((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
}

function usualModel({ id, defaultModel }: ProviderEntry, models: Listing[], policy: ModelPolicy): Listing | undefined {
  const ordered = defaultModel ? [{ provider: id, id: defaultModel }, ...looseMatches("", models)] : models;
  return allowed(ordered, policy)[0];
}

function noAnswer({ id, baseUrl }: ProviderEntry): UsageError {
  const problem = baseUrl ? `listed no models at ${baseUrl}` : "is not built in and has no baseUrl";
  return new UsageError(`The provider ${id} in models.json ${problem}.`, {
    code: "no_model",
    remedy: "Check its entry and that its server is running, or choose a model with --model.",
  });
}

function noModel({ allow, deny }: ModelPolicy): UsageError {
  const hint = allow.length + deny.length > 0 ? " that modelPolicy allows" : "";
  return new UsageError(
    `There is no model to use: tenon found no key that selects one, and no local server with a model${hint}.`,
    {
      code: "no_model",
      remedy: WAYS_TO_A_MODEL,
    },
  );
}
