import { explain, Host, Settings, type Scope, type SettingValues } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import { Terminal } from "tenon/plugin-api/cli";
import { Credentials } from "tenon/plugin-api/credentials";
import { modelChoice } from "tenon/plugin-api/kit/model-names";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { Models, type ModelInfo } from "tenon/plugin-api/models";
import { Providers } from "tenon/plugin-api/providers";
import { SlashCommands } from "tenon/plugin-api/slash";
import { Ui, type Choice } from "tenon/plugin-api/ui";
import { askForServer, providerOf, saveServer } from "./own-server.ts";

const WELCOME = "Welcome to tenon. It needs a model to work with. To look around without one, run `tenon demo`.";

const OWN_SERVER: Choice = { value: "(own)", label: "Another server", detail: "any OpenAI-compatible one, by its URL" };

/** `lasting` is a scope that outlives the set-up, for a provider that it adds. */
export async function setUpModel(scope: Scope, lasting: Scope): Promise<SettingValues | undefined> {
  const [ui, { signal }] = [scope.use(Ui), scope.use(Terminal)];
  ui.show(WELCOME);
  for (;;) {
    const picked = await ui.pick({
      title: "Where should the model come from?",
      choices: [...(await providerChoices(scope)), OWN_SERVER],
      signal,
    });
    if (!picked) return undefined;
    try {
      const saved = await (picked.value === OWN_SERVER.value
        ? setUpServer(scope, lasting)
        : setUp(picked.value, scope));
      if (saved) return saved;
    } catch (error) {
      if (!signal.aborted) ui.show({ type: "text", tone: "error", text: explain(error) });
    }
  }
}

async function setUp(id: string, scope: Scope, beforeSaving?: () => Promise<void>): Promise<SettingValues | undefined> {
  const provider = scope.use(Catalog).providers(scope).get(id);
  const model = provider && (await connect(provider, scope)) ? await chooseModel(provider, scope) : undefined;
  if (!model) return undefined;
  await scope.use(Models).select(scope, { choice: { model } });
  await beforeSaving?.();
  return save(id, model, scope);
}

async function setUpServer(scope: Scope, lasting: Scope): Promise<SettingValues | undefined> {
  const server = await askForServer(scope);
  if (!server) return undefined;
  const forget = lasting.contribute(Providers, server.id, providerOf(server));
  let saved: SettingValues | undefined;
  try {
    saved = await setUp(server.id, scope, () => saveServer(server, scope));
    return saved;
  } finally {
    if (!saved) forget();
  }
}

async function keySource(provider: ProviderEntry, scope: Scope): Promise<string | undefined> {
  return scope.has(Credentials) ? (await scope.load(Credentials)).sourceOf(provider) : undefined;
}

/** Those that are ready come first. */
async function providerChoices(scope: Scope): Promise<Choice[]> {
  const providers = [...scope.use(Catalog).providers(scope).values()].filter(
    ({ baseUrl, managed }) => baseUrl ?? managed,
  );
  const [ready, others]: [Choice[], Choice[]] = [[], []];
  for (const provider of providers.toSorted((a, b) => (a.rank ?? Infinity) - (b.rank ?? Infinity))) {
    const source = await keySource(provider, scope);
    const local = provider.managed ? "from a GGUF file or Hugging Face" : "needs no key";
    const need = provider.keyless ? local : provider.oauth ? "sign in, or paste a key" : "paste a key";
    (source ? ready : others).push({
      value: provider.id,
      label: provider.name ?? provider.id,
      detail: source ? `has a key from ${source}` : need,
    });
  }
  return [...ready, ...others];
}

async function connect(provider: ProviderEntry, scope: Scope): Promise<boolean> {
  if (provider.keyless || (await keySource(provider, scope))) return true;
  const login = await scope.list(SlashCommands).get("login")?.load();
  const result = await login?.run(provider.id, { scope, signal: scope.use(Terminal).signal });
  if (result?.view) scope.use(Ui).show(result.view);
  return (await keySource(provider, scope)) !== undefined;
}

async function chooseModel(
  { id, managed, defaultModel, baseUrl }: ProviderEntry,
  scope: Scope,
): Promise<string | undefined> {
  const [ui, { signal }] = [scope.use(Ui), scope.use(Terminal)];
  const typed = async (title: string): Promise<string | undefined> => (await ui.input({ title, signal }))?.trim();
  if (managed) {
    const source = await typed("A GGUF file, or a Hugging Face name as user/repository");
    return source && `${id}/${/\.gguf$/i.test(source) ? resolveTyped(source, scope.use(Host).cwd) : source}`;
  }
  const models = (await scope.use(Models).available(scope)).filter(({ provider }) => provider === id);
  if (models.length === 0) {
    const model = await typed(
      `No model is listed at ${baseUrl}. Start the server and try again, or type a model's id.`,
    );
    return model && `${id}/${model}`;
  }
  // The catalog keeps retired models, and few of those think.
  const worth = (model: ModelInfo): number => (model.id === defaultModel ? 2 : Number(model.reasoning === true));
  const choices = models.toSorted((a, b) => worth(b) - worth(a)).map(modelChoice);
  return (await ui.pick({ title: "Which model? /model changes it later.", choices, signal }))?.value;
}

async function save(defaultProvider: string, defaultModel: string, scope: Scope): Promise<SettingValues> {
  const settings = scope.use(Settings);
  await settings.save("user", "defaultProvider", () => undefined);
  const file = await settings.save("user", "defaultModel", () => defaultModel);
  scope.use(Ui).show({ type: "text", tone: "success", text: `Saved ${defaultModel} as your default in ${file}` });
  return { defaultModel, defaultProvider };
}
