// GitHub's REST API through `gh api`, which is the same in old and new versions of gh.
import { codeOf, messageOf, TenonError, type Environment, type Scope } from "tenon/plugin-api";
import { FORGE_UNAVAILABLE, type ForgeRepository } from "tenon/plugin-api/forge";
import { runProgram, type Finished } from "tenon/plugin-api/kit/program";
import { withoutSecrets } from "tenon/plugin-api/kit/secret-patterns";
import { oneLine } from "tenon/plugin-api/kit/text";

const TIMEOUT_MS = 60_000;
const EXIT_SIGNED_OUT = 4;
const ALLOW_ESCAPES = "--allow-escape-sequences";

/** The user's own settings could colour the output, or add to it. */
const PLAIN = {
  NO_COLOR: "1",
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  CLICOLOR_FORCE: undefined,
  GH_FORCE_TTY: undefined,
  GH_DEBUG: undefined,
  DEBUG: undefined,
};

export const unavailable = (message: string, remedy?: string): TenonError =>
  new TenonError(message, { code: FORGE_UNAVAILABLE, remedy });

/** GitHub answered with an error. */
export class ApiError extends TenonError {
  readonly status: number;

  constructor(status: number, reason: string) {
    const isLasting = [401, 403, 404].includes(status) && !/rate limit/i.test(reason);
    const remedy = status === 401 ? "Sign in again with `gh auth login`." : undefined;
    super(`GitHub answered ${status}: ${reason}`, { code: isLasting ? FORGE_UNAVAILABLE : "forge_failed", remedy });
    this.status = status;
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof ApiError && statuses.includes(error.status);

export interface Caller extends ForgeRepository {
  readonly scope: Scope;
}

export async function runGh(caller: Caller, args: readonly string[], input = "", env?: Environment): Promise<Finished> {
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  const signal = caller.signal ? AbortSignal.any([caller.signal, deadline]) : deadline;
  const spec = { argv: ["gh", ...args], cwd: caller.root, env: { ...PLAIN, ...env }, signal } as const;
  const finished = await runProgram({ ...spec, owner: caller.scope }, input).catch((error: unknown) => {
    if (!(error instanceof Error) || codeOf(error.cause) !== "ENOENT") throw error;
    throw unavailable(messageOf(error), "Install GitHub's CLI, gh, and run `gh auth login`.");
  });
  caller.signal?.throwIfAborted();
  return deadline.aborted ? { code: null, stdout: "", stderr: "It timed out." } : finished;
}

function reasonIn(body: string): string {
  try {
    const { message, errors = [] } = JSON.parse(body) as { message: string; errors?: { message?: string }[] };
    return [message, ...errors.flatMap((error) => error.message ?? [])].join(". ");
  } catch {
    return oneLine(body, 200);
  }
}

/** One repository's part of the API. Paths are relative to it. */
export class Api {
  /** `owner/name`. */
  readonly name: string;
  readonly #host: string;
  readonly #caller: Caller;

  constructor(caller: Caller, host: string, name: string) {
    this.#caller = caller;
    this.#host = host;
    this.name = name;
  }

  async get<T>(path: string): Promise<T> {
    return JSON.parse(await this.text(path)) as T;
  }

  /** Newer versions of gh print coloured text only with an option that older ones reject. */
  async text(path: string): Promise<string> {
    const { body } = await this.#request("GET", path).catch((error: unknown) => {
      if (!messageOf(error).includes(ALLOW_ESCAPES)) throw error;
      return this.#request("GET", path, undefined, [ALLOW_ESCAPES]);
    });
    return body;
  }

  /** The data goes in as JSON on stdin, where gh gives no meaning to any of it. */
  async send<T>(method: "POST" | "PATCH" | "PUT", path: string, data: object): Promise<T> {
    return JSON.parse((await this.#request(method, path, data)).body) as T;
  }

  /** Every page of a list. `key` names the list, where a page is an object. */
  async all<T>(path: string, key?: string): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1; ; page++) {
      const { headers, body } = await this.#request(
        "GET",
        `${path}${path.includes("?") ? "&" : "?"}per_page=100&page=${page}`,
      );
      const data: unknown = JSON.parse(body);
      items.push(...((key ? (data as Record<string, unknown>)[key] : data) as T[]));
      if (!/^link:.*rel="next"/im.test(headers)) return items;
    }
  }

  async #request(
    method: string,
    path: string,
    data?: object,
    options: string[] = [],
  ): Promise<{ headers: string; body: string }> {
    const endpoint = `repos/${this.name}${path && "/"}${path}`;
    const args = ["api", "--include", "--hostname", this.#host, "--method", method, ...options, endpoint];
    const { code, stdout, stderr } = await runGh(
      this.#caller,
      data ? [...args, "--input", "-"] : args,
      JSON.stringify(data),
    );
    const [start = "", status, headers = ""] = /^HTTP\/\S+ (\d+)([^]*?)\r?\n\r?\n/.exec(stdout) ?? [];
    const body = stdout.slice(start.length);
    if (code === 0) return { headers, body };
    if (Number(status) >= 400) throw new ApiError(Number(status), reasonIn(body));
    const reason = withoutSecrets(oneLine(stderr, 500));
    if (code === EXIT_SIGNED_OUT) throw unavailable(`gh is not signed in: ${reason}`);
    throw new TenonError(`No answer from GitHub: ${reason}`, { code: "forge_failed" });
  }
}
