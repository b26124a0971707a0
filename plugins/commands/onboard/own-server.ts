// A server that no built-in provider names. It is known for this run at once, and written down only when it has worked.
import { Settings, UsageError, type Scope } from "tenon/plugin-api";
import { Catalog } from "tenon/plugin-api/catalog";
import { Terminal } from "tenon/plugin-api/cli";
import { editJsonc } from "tenon/plugin-api/kit/jsonc-edit";
import type { ProviderData } from "tenon/plugin-api/providers";
import { Ui, YES_OR_NO } from "tenon/plugin-api/ui";

export interface OwnServer {
  readonly id: string;
  readonly baseUrl: string;
  /** The variable that may hold its key. Naming one is what says that it needs a key. */
  readonly env: readonly string[] | undefined;
}

export async function askForServer(scope: Scope): Promise<OwnServer | undefined> {
  const [ui, { signal }] = [scope.use(Ui), scope.use(Terminal)];
  const title = "The server's base URL, such as https://llm.example.com/v1";
  const typed = (await ui.input({ title, signal }))?.trim();
  if (!typed) return undefined;
  const url = checked(typed);
  const answer = await ui.select({ title: `Does ${url.host} need a key?`, options: YES_OR_NO, signal });
  if (!answer) return undefined;
  const id = freeId(url.host.replace(/[^\w.]+/g, "-"), scope);
  const variable = `TENON_KEY_${id.replace(/\W/g, "_").toUpperCase()}`;
  return { id, baseUrl: url.href.replace(/\/+$/, ""), env: answer === YES_OR_NO[0] ? [variable] : undefined };
}

function checked(typed: string): URL {
  const url = /^https?:\/\//i.test(typed) && URL.canParse(typed) ? new URL(typed) : undefined;
  if (url && !url.username && !url.password) return url;
  throw new UsageError(
    url ? "The base URL holds a user name or password." : "That is not an http:// or https:// address.",
    {
      code: "bad_base_url",
      remedy: "Give the address alone. The key comes next.",
    },
  );
}

function freeId(name: string, scope: Scope): string {
  const taken = scope.use(Catalog).providers(scope);
  let id = name;
  for (let serial = 2; taken.has(id); serial++) id = `${name}-${serial}`;
  return id;
}

export const providerOf = ({ baseUrl, env }: OwnServer): ProviderData => ({
  api: "openai-completions",
  baseUrl,
  discover: true,
  ...(env ? { env } : { keyless: true }),
});

export async function saveServer({ id, ...value }: OwnServer, scope: Scope): Promise<void> {
  const file = await scope
    .use(Settings)
    .saveBeside("user", "models.json", (text) => editJsonc(text, [{ path: ["providers", id], value }]));
  scope.use(Ui).show({ type: "text", tone: "success", text: `Added ${id} to ${file}` });
}
