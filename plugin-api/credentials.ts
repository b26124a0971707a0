import type { ProviderEntry } from "./catalog.ts";
import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

export interface Authorisation {
  /** An API key or an OAuth access token. */
  readonly apiKey?: string | undefined;
  /** Further headers from the provider's settings, with their names in lower case. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
}

/** How a provider's users sign in. It needs `authorizeUrl` (PKCE), `deviceUrl` (device code) or both. */
export interface OAuth {
  readonly tokenUrl: string;
  readonly authorizeUrl?: string;
  readonly deviceUrl?: string;
  readonly clientId?: string;
  readonly scopes?: readonly string[];
  /** `key` is OpenRouter's variant, in which the code is exchanged for a lasting API key. */
  readonly exchange?: "token" | "key";
}

export interface Credentials {
  /**
   * Where a provider's key would come from: `auth.json`, `models.json` or a variable's name. Nothing if
   * there is none. It runs no command and makes no request.
   */
  sourceOf(provider: ProviderEntry): string | undefined;
  /** Runs `!command` values and refreshes an expiring token. Send the result only to the provider's own host. */
  resolve(provider: ProviderEntry, scope: Scope, signal?: AbortSignal): Promise<Authorisation>;
}

export const Credentials = defineService<Credentials>("credentials");
