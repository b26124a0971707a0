import { Host, UsageError, type Scope } from "tenon/plugin-api";
import type { ProviderEntry } from "tenon/plugin-api/catalog";
import type { Authorisation, Credentials } from "tenon/plugin-api/credentials";
import { OWN_SECRET, SECRET_NAME, type Redaction } from "tenon/plugin-api/redaction";
import { lifeOf, Store, type SignIn, type Stored } from "./store.ts";
import { isCommand, resolveValue, secretsIn, sendable } from "./values.ts";

/** A token with less life than this is refreshed first. */
export const REFRESH_MARGIN_MS = 60_000;

/** Common secrets that no provider lists as its key. */
const AMBIENT_SECRETS = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "GITHUB_TOKEN"];

export const originOf = ({ baseUrl = "" }: ProviderEntry): string | undefined =>
  /^https?:\/\//i.test(baseUrl) && URL.canParse(baseUrl) ? new URL(baseUrl).origin : undefined;

export const storeCommand = ({ id, oauth }: ProviderEntry): string => `tenon auth ${oauth ? "login" : "set"} ${id}`;

const isSecretHeader = (name: string, value: string): boolean =>
  SECRET_NAME.test(name) || isCommand(value) || (value.includes("$") && SECRET_NAME.test(value));

/** Finds each provider's key, and tells the redaction service of every secret that it meets. */
export class Keyring implements Credentials {
  readonly store: Store;
  readonly #root: Scope;
  readonly #host: Host;
  readonly #redaction: Redaction | undefined;

  constructor(root: Scope, redaction: Redaction | undefined) {
    this.#root = root;
    this.#host = root.use(Host);
    this.#redaction = redaction;
    this.store = new Store(this.#host.home, (stored) =>
      this.#hide(stored.type === "oauth" ? [stored.access, stored.refresh] : secretsIn(stored.key, this.#host.env)),
    );
  }

  sourceOf(provider: ProviderEntry): string | undefined {
    if (this.store.read().has(provider.id)) return "auth.json";
    return provider.apiKey ? "models.json" : this.#variableOf(provider);
  }

  async resolve(provider: ProviderEntry, scope: Scope, signal?: AbortSignal): Promise<Authorisation> {
    const apiKey = await this.#keyOf(provider, scope, signal);
    this.#hide([apiKey]);
    const headers = new Map<string, string>();
    for (const [name, value] of Object.entries(provider.headers ?? {})) {
      const resolved = await resolveValue(value, `the header ${name}`, scope, signal);
      if (isSecretHeader(name, value)) this.#hide([resolved]);
      headers.set(name.toLowerCase(), resolved);
    }
    return { apiKey, headers: Object.fromEntries(headers) };
  }

  /** Keys that a session never uses can still turn up in a tool's output. */
  hideAll(providers: Iterable<ProviderEntry>): void {
    const { env } = this.#host;
    const own = Object.keys(env).filter((name) => OWN_SECRET.test(name));
    this.#hide([...AMBIENT_SECRETS, ...own].map((name) => env[name]));
    for (const { env: names = [], apiKey = "", headers = {} } of providers) {
      this.#hide([...names.map((name) => env[name]), ...secretsIn(apiKey, env)]);
      for (const [name, value] of Object.entries(headers))
        if (isSecretHeader(name, value)) this.#hide(secretsIn(value, env));
    }
    this.store.read();
  }

  /** Throws if the credential was stored for another origin than the provider has now. */
  storedFor(provider: ProviderEntry): Stored | undefined {
    const stored = provider.id === "" ? undefined : this.store.read().get(provider.id);
    const origin = originOf(provider);
    if (!stored || stored.origin === origin) return stored;
    throw new UsageError(
      `The credential for ${provider.id} was stored for ${stored.origin}, so it is not sent to ${origin ?? "another address"}.`,
      {
        code: "wrong_origin",
        remedy: `Restore the base URL, run \`${storeCommand(provider)}\` for the new one, or run \`tenon auth remove ${provider.id}\`.`,
      },
    );
  }

  /** Refreshes through the root's `Http`: a session's may be traced, and the new tokens are not yet known as secrets. */
  async renewed(provider: ProviderEntry, signIn: SignIn, minLifeMs: number): Promise<SignIn> {
    if (lifeOf(signIn) > minLifeMs) return signIn;
    return (await import("./oauth/refresh.ts")).refresh(provider, signIn, this.store, this.#root);
  }

  async #keyOf(provider: ProviderEntry, scope: Scope, signal?: AbortSignal): Promise<string | undefined> {
    const stored = this.storedFor(provider);
    if (stored?.type === "oauth") return (await this.renewed(provider, stored, REFRESH_MARGIN_MS)).access;
    const configured = stored?.key ?? provider.apiKey;
    if (configured)
      return resolveValue(configured, `${provider.id}'s key in ${stored ? "auth" : "models"}.json`, scope, signal);
    const name = this.#variableOf(provider);
    return name && sendable(this.#host.env[name] ?? "", name);
  }

  #variableOf(provider: ProviderEntry): string | undefined {
    return provider.env?.find((name) => this.#host.env[name]?.trim());
  }

  #hide(secrets: readonly (string | undefined)[]): void {
    for (const secret of secrets) if (secret) this.#redaction?.add(secret.replace(/^(Bearer|Basic|Token) +/i, ""));
  }
}
