import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type {
  AuthorizationServerMetadata,
  OAuthClientInformationMixed,
  OAuthTokens,
} from "@modelcontextprotocol/sdk/shared/auth.js";
import { Host, type Awaitable, type Scope } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { updateLockedFile } from "tenon/plugin-api/kit/locked-file";

export interface Grant {
  readonly tokens: OAuthTokens;
  readonly expiresAt?: number | undefined;
  readonly client: OAuthClientInformationMixed;
  readonly issuer: string;
  readonly metadata?: AuthorizationServerMetadata | undefined;
  readonly resource?: string | undefined;
  /** What was asked for, and what the server has demanded since. The next sign-in asks for it. */
  readonly scope?: string | undefined;
}

/** By server name, then by URL. */
type Grants = Record<string, Record<string, Grant | undefined> | undefined>;

export const AUTH_FILE = "mcp-auth.json";

/** One server's sign-ins. Tokens are kept by URL, so an entry that is pointed elsewhere gets none. */
export class TokenStore {
  readonly #file: string;
  readonly #name: string;

  constructor(name: string, scope: Scope) {
    this.#file = join(scope.use(Host).home, AUTH_FILE);
    this.#name = name;
  }

  read(url: string): Grant | undefined {
    return this.#all()[this.#name]?.[url];
  }

  /** `change` runs under a lock, so two processes do not both spend a refresh token. */
  async update(url: string, change: (grant: Grant | undefined) => Awaitable<Grant | undefined>): Promise<void> {
    await this.#rewrite(async (own) => ({ ...own, [url]: await change(own?.[url]) }));
  }

  /** Resolves to whether there was anything to forget. */
  async forget(): Promise<boolean> {
    if (!Object.hasOwn(this.#all(), this.#name)) return false;
    await this.#rewrite(() => undefined);
    return true;
  }

  #all(text = existsSync(this.#file) ? readFileSync(this.#file, "utf8") : ""): Grants {
    return (parseJsonc(text, this.#file) ?? {}) as Grants;
  }

  #rewrite(change: (own: Grants[string]) => Awaitable<Grants[string]>): Promise<void> {
    return updateLockedFile(this.#file, async (text) => {
      const all = this.#all(text);
      return `${JSON.stringify({ ...all, [this.#name]: await change(all[this.#name]) }, null, 2)}\n`;
    });
  }
}
