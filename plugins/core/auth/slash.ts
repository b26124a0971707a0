import { TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Catalog, type ProviderEntry } from "tenon/plugin-api/catalog";
import type { SlashCommand, SlashContext } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import { providerNamed } from "./commands/arguments.ts";
import { signIn } from "./commands/login.ts";
import { storeKey } from "./commands/manage.ts";
import { originOf, type Keyring } from "./keyring.ts";

const [BROWSER, KEY] = ["Sign in with the browser", "Paste a key"];

const keyed = (scope: Scope): ProviderEntry[] =>
  [...scope.use(Catalog).providers(scope).values()].filter((provider) => !provider.keyless && originOf(provider));

export const login = (keyring: Keyring): SlashCommand => ({
  complete: (args, scope) =>
    keyed(scope)
      .map(({ id }) => id)
      .filter((id) => id.startsWith(args)),
  async run(args, context) {
    const { scope, signal } = context;
    const choices = keyed(scope).map((provider) => {
      const source = keyring.sourceOf(provider);
      return { value: provider.id, label: provider.name ?? provider.id, detail: source && `has a key from ${source}` };
    });
    const id = args || (await scope.use(Ui).pick({ title: "Provider", choices, signal }))?.value;
    if (!id) return undefined;
    const provider = providerNamed(scope, id);
    const origin = originOf(provider);
    if (!origin)
      throw new UsageError(`${provider.id} has no base URL.`, {
        code: "bad_base_url",
        remedy: "Give it one in models.json.",
      });
    if (!(await obtain(provider, origin, keyring, context))) return undefined;
    return {
      view: {
        type: "text",
        tone: "success",
        text: `Stored the credential for ${provider.id}. It is sent only to ${origin}.`,
      },
    };
  },
});

async function obtain(
  provider: ProviderEntry,
  origin: string,
  keyring: Keyring,
  { scope, signal }: SlashContext,
): Promise<boolean> {
  const ui = scope.use(Ui);
  const name = provider.name ?? provider.id;
  const way = provider.oauth ? await ui.select({ title: name, options: [BROWSER, KEY], signal }) : KEY;
  if (way === BROWSER) {
    await signIn(provider, origin, keyring, { scope, signal, say: (text) => ui.show(text) });
    return true;
  }
  const key = way && (await ui.input({ title: `API key for ${name}`, kind: "secret", signal }));
  if (key) await storeKey(provider.id, origin, key, keyring);
  return Boolean(key);
}

export const logout = ({ store }: Keyring): SlashCommand => ({
  complete: (args) => [...store.read().keys()].filter((id) => id.startsWith(args)),
  async run(args, { scope, signal }) {
    const choices = [...store.read().keys()].map((id) => ({ value: id, label: id }));
    if (choices.length === 0)
      return { view: "No credential is stored. Keys in variables and models.json stay as they are." };
    const id = args || (await scope.use(Ui).pick({ title: "Remove the credential for", choices, signal }))?.value;
    if (!id) return undefined;
    if (!store.read().has(id))
      throw new TenonError(`No credential is stored for ${id}.`, {
        code: "missing_key",
        remedy: "/logout lists them.",
      });
    await store.update((entries) => entries.delete(id));
    return { view: `Removed the credential for ${id}. The provider has not revoked it.` };
  },
});
