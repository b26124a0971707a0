// Requests to an authorisation server.
import { messageOf, UsageError, type Scope } from "tenon/plugin-api";
import { Http, NetworkError } from "tenon/plugin-api/http";
import { isLocal } from "tenon/plugin-api/kit/hosts";
import { isRecord, tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import { oneLine } from "tenon/plugin-api/kit/text";
import { ProviderError } from "tenon/plugin-api/providers";
import type { Tokens } from "../store.ts";

/** Shorter than another process waits for the lock on auth.json, which a refresh holds. */
const TIMEOUT_MS = 20_000;
const MAX_ANSWER_BYTES = 256 * 1024;
const SECRET_FIELDS = ["refresh_token", "code", "code_verifier", "device_code"];

export type Fields = Readonly<Record<string, string | undefined>>;

export interface Answer {
  readonly body: Readonly<Record<string, unknown>>;
  /** Why the server refused, if it did. */
  readonly refusal: string | undefined;
}

export function secureUrl(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLocal(url.hostname))) return url;
  throw new UsageError(`The sign-in address ${oneLine(address, 200)} is not an https:// address.`, {
    code: "bad_oauth",
    remedy: "Check the provider's oauth settings.",
  });
}

export const formOf = (fields: Fields): URLSearchParams =>
  new URLSearchParams(Object.entries(fields).filter((field): field is [string, string] => Boolean(field[1])));

/** Throws a `transient` error if the server cannot be reached or is out of order. */
export async function post(
  scope: Scope,
  address: string,
  fields: Fields,
  options: { readonly signal?: AbortSignal; readonly asJson?: boolean } = {},
): Promise<Answer> {
  const [url, http, deadline] = [secureUrl(address), await scope.load(Http), AbortSignal.timeout(TIMEOUT_MS)];
  const { signal, asJson } = options;
  const { status, text } = await http
    .request({
      url,
      method: "POST",
      headers: {
        accept: "application/json",
        "content-type": asJson ? "application/json" : "application/x-www-form-urlencoded",
      },
      body: asJson ? JSON.stringify(fields) : formOf(fields).toString(),
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
    })
    .then(async (response) => ({ status: response.status, text: await response.text(MAX_ANSWER_BYTES) }))
    .catch((cause: unknown) => {
      signal?.throwIfAborted();
      const problem = deadline.aborted ? `${url.host} did not answer in ${TIMEOUT_MS / 1000} s.` : messageOf(cause);
      const remedy = cause instanceof NetworkError ? cause.remedy : undefined;
      throw new ProviderError("transient", problem, { remedy, cause });
    });
  if (status >= 500 || status === 429 || status === 408)
    throw new ProviderError("transient", `${url.host} answered ${status}.`, { status });
  const parsed = tryParseJson(text);
  const body = isRecord(parsed) ? parsed : {};
  // Some servers send their errors with a 200.
  return { body, refusal: status >= 300 || body["error"] ? reasonIn(body, fields) || `status ${status}` : undefined };
}

/** Servers quote what they were sent. */
function reasonIn(body: Answer["body"], sent: Fields): string {
  const parts = [body["error"], valueAt(body, ["error", "message"]), body["error_description"]];
  const reason = parts.filter((part) => typeof part === "string").join(": ");
  const secrets = SECRET_FIELDS.flatMap((name) => sent[name] || []);
  return oneLine(
    secrets.reduce((text, secret) => text.replaceAll(secret, "***"), reason),
    300,
  );
}

export const signInFailed = (reason: string): ProviderError =>
  new ProviderError("account", `The sign-in failed: ${reason}.`, { remedy: "Run the command again to start afresh." });

export function tokensOf({ body, refusal }: Answer, fail = signInFailed, field = "access_token"): Tokens {
  const { [field]: access, refresh_token: refresh, expires_in: seconds } = body;
  if (refusal) throw fail(refusal);
  if (typeof access !== "string" || !/^[!-~]+$/.test(access)) throw fail(`the server's answer has no usable ${field}`);
  return {
    access,
    refresh: typeof refresh === "string" && refresh !== "" ? refresh : undefined,
    expires: Number(seconds) > 0 ? Date.now() + Math.min(Number(seconds), 1e10) * 1000 : undefined,
  };
}
