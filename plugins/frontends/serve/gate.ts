// Who a request is from, and whether they may have its route now.
import { createHash, createHmac } from "node:crypto";
import type { Context } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { Settings, type Scope } from "tenon/plugin-api";
import { HttpError } from "tenon/plugin-api/kit/http-routes";
import { Server, TokenIssuers, type Caller } from "tenon/plugin-api/serve";
import { ServeSettings } from "./settings.ts";

const WINDOW_MS = 60_000;
const YEAR_SECONDS = 365 * 24 * 3600;
const RECHECK_MS = 2000;

/** Digests can be compared in the ordinary way, since their common start tells nothing of the secret. */
const digest = (text = ""): string => createHash("sha256").update(text).digest("hex");

function tokenOf(c: Context, isPage: boolean): string | undefined {
  const bearer = /^Bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "");
  const subprotocol = /(?:^|,)\s*token\.([^\s,]+)/.exec(c.req.header("sec-websocket-protocol") ?? "");
  return (bearer ?? subprotocol)?.[1] ?? (isPage ? c.req.query("token") : undefined);
}

export interface Admission {
  readonly caller: Caller;
  /** Until `signal` aborts, calls `cutOff` if the token stops being valid. */
  readonly keepChecking: (signal: AbortSignal, cutOff: () => void) => void;
}

export class Gate {
  readonly #scope: Scope;
  #window = { start: 0, counts: new Map<string, number>() };

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  async admit(c: Context, route: string, isPage = false): Promise<Admission> {
    const token = tokenOf(c, isPage);
    const holder = token === undefined ? undefined : await this.#holderOf(token);
    const isOpened = holder && (holder.routes?.includes(route) ?? true);
    const caller = isPage ? await this.#pageCaller(c, isOpened ? holder : undefined) : holder;
    // Strangers share one allowance, so that they cannot use up anybody else's.
    this.#count(caller?.name ?? "");
    if (!caller) {
      throw new HttpError(401, "The token is missing or wrong.", {
        code: "invalid_api_key",
        remedy: "Open the address that tenon printed, or send the token as a Bearer header.",
      });
    }
    if (!isPage && !isOpened) throw new HttpError(403, "This token does not open that route.", { code: "forbidden" });
    return { caller, keepChecking: (signal, cutOff) => !isPage && this.#recheck(token ?? "", signal, cutOff) };
  }

  #recheck(token: string, signal: AbortSignal, cutOff: () => void): void {
    const check = (): void => void this.#holderOf(token).then((holder) => holder ?? cutOff(), cutOff);
    const timer = setInterval(check, RECHECK_MS).unref();
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  async #holderOf(token: string): Promise<Caller | undefined> {
    if (digest(token) === digest(await this.#ownerToken())) return { name: "owner" };
    for (const issuer of this.#scope.list(TokenIssuers).values()) {
      const caller = await (await issuer.load())(token, this.#scope);
      if (caller) return caller;
    }
    return undefined;
  }

  /** Gives the holder of a token the cookie for a page's files, and takes that cookie in place of a token. */
  async #pageCaller(c: Context, holder: Caller | undefined): Promise<Caller | undefined> {
    const value = createHmac("sha256", await this.#ownerToken())
      .update("page")
      .digest("hex");
    // Servers on other ports may have other tokens.
    const name = `tenon-page-${digest(value).slice(0, 8)}`;
    if (!holder) return digest(getCookie(c, name)) === digest(value) ? { name: "page" } : undefined;
    const secure = c.req.url.startsWith("https:");
    setCookie(c, name, value, { httpOnly: true, sameSite: "Lax", maxAge: YEAR_SECONDS, secure });
    return holder;
  }

  async #ownerToken(): Promise<string> {
    return (await this.#scope.load(Server)).token();
  }

  #count(name: string): void {
    if (Date.now() - this.#window.start >= WINDOW_MS) this.#window = { start: Date.now(), counts: new Map() };
    const count = (this.#window.counts.get(name) ?? 0) + 1;
    this.#window.counts.set(name, count);
    const limit = this.#scope.use(Settings).get(ServeSettings).requestsPerMinute;
    if (count <= limit) return;
    throw new HttpError(429, `More than ${limit} requests in a minute.`, {
      code: "rate_limit_exceeded",
      remedy: "Wait, or raise the setting serve.requestsPerMinute.",
    });
  }
}
