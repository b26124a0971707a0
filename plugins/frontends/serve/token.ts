import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Host, UsageError, type Scope } from "tenon/plugin-api";
import { updateLockedFile } from "tenon/plugin-api/kit/locked-file";
import { Redaction } from "tenon/plugin-api/redaction";

const TOKEN_VARIABLE = "TENON_SERVE_TOKEN";
/** It has to fit a header, a query and a WebSocket subprotocol as it is. */
const USABLE = /^[\w.~-]{16,}$/;
const REREAD_MS = 1000;

/** The server's own token. The file is read again now and then, so that rotating it needs no restart. */
export class OwnerToken {
  readonly #file: string;
  readonly #given: string | undefined;
  readonly #redaction: Redaction;
  #known: { readonly token: Promise<string>; readonly at: number } | undefined;

  constructor(scope: Scope) {
    const { home, env } = scope.use(Host);
    this.#file = join(home, "serve-token");
    this.#given = env[TOKEN_VARIABLE] || undefined;
    this.#redaction = scope.use(Redaction);
  }

  get(): Promise<string> {
    if (!this.#known || Date.now() - this.#known.at > REREAD_MS) this.#known = { token: this.#read(), at: Date.now() };
    return this.#known.token;
  }

  async rotate(): Promise<void> {
    if (this.#given === undefined) return this.#save(() => "");
    throw new UsageError(`The token comes from ${TOKEN_VARIABLE}.`, {
      code: "bad_token",
      remedy: "Change the variable, and start the server again.",
    });
  }

  async #read(): Promise<string> {
    if (this.#given === undefined && !existsSync(this.#file)) await this.#save((text) => text);
    const token = this.#given ?? readFileSync(this.#file, "utf8").trim();
    if (!USABLE.test(token)) {
      throw new UsageError(`${this.#given ? TOKEN_VARIABLE : this.#file} does not hold a usable token.`, {
        code: "bad_token",
        remedy: "A token is at least 16 letters, digits or any of _ . ~ -",
      });
    }
    this.#redaction.add(token);
    return token;
  }

  #save(kept: (text: string) => string): Promise<void> {
    return updateLockedFile(this.#file, (text) => kept(text) || `${randomBytes(32).toString("hex")}\n`);
  }
}
