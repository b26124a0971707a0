import { explain, Host, Settings, TenonError, type Scope, type SettingValues } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import { Terminal } from "tenon/plugin-api/cli";
import { Credentials } from "tenon/plugin-api/credentials";
import { modelChoice } from "tenon/plugin-api/kit/model-names";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { Models } from "tenon/plugin-api/models";
import { SlashCommands } from "tenon/plugin-api/slash";
import { Ui, type Choice } from "tenon/plugin-api/ui";

const WELCOME = "Welcome to tenon. It needs a model to work with. To look around without one, run `tenon demo`.";

export async function setUpModel(scope: Scope): Promise<SettingValues | undefined> {
  const [ui, { signal }] = [scope.use(Ui), scope.use(Terminal)];
  ui.show(WELCOME);
  for (;;) {
    const picked = await ui.pick({
      title: "Where should the model come from?",
      choices: await providerChoices(scope),
      signal,
    });
    const provider = picked && scope.use(Catalog).providers(scope).get(picked.value);
    if (!provider) return undefined;
    try {
      const name = (await connect(provider, scope)) ? await chooseModel(provider, scope) : undefined;
      if (name) return await save(provider, name, scope);
    } catch (error) {
      if (!signal.aborted) ui.show({ type: "text", tone: "error", text: explain(error) });
    }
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
  { id, managed, defaultModel, keyless, baseUrl }: ProviderEntry,
  scope: Scope,
): Promise<string | undefined> {
  const [ui, { signal }] = [scope.use(Ui), scope.use(Terminal)];
  const typed = async (title: string): Promise<string | undefined> => (await ui.input({ title, signal }))?.trim();
  if (managed) {
    const source = await typed("A GGUF file, or a Hugging Face name as user/repository");
    return source && `${id}/${/\.gguf$/i.test(source) ? resolveTyped(source, scope.use(Host).cwd) : source}`;
  }
  const models = (await scope.use(Models).available(scope)).filter(({ provider }) => provider === id);
  if (models.length === 0 && keyless)
    throw new TenonError(`No model was found at ${baseUrl}.`, {
      code: "no_model",
      remedy: "Start the server, load a model, and try again.",
    });
  if (models.length === 0) return typed("The model's id").then((model) => model && `${id}/${model}`);
  const choices = models
    .toSorted((a, b) => Number(b.id === defaultModel) - Number(a.id === defaultModel))
    .map(modelChoice);
  return (await ui.pick({ title: "Which model? /model changes it later.", choices, signal }))?.value;
}

async function save(provider: ProviderEntry, defaultModel: string, scope: Scope): Promise<SettingValues> {
  await scope.use(Models).select(scope, { choice: { model: defaultModel } });
  const settings = scope.use(Settings);
  await settings.save("user", "defaultProvider", () => undefined);
  const file = await settings.save("user", "defaultModel", () => defaultModel);
  scope.use(Ui).show({ type: "text", tone: "success", text: `Saved ${defaultModel} as your default in ${file}` });
  return { defaultModel, defaultProvider: provider.id };
}
