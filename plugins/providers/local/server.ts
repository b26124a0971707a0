import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { defineSetting, Host, messageOf, Settings, TenonError, type ChildScope, type Scope } from "tenon/plugin-api";
import { Terminal } from "tenon/plugin-api/cli";
import { Http } from "tenon/plugin-api/http";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import { tryParseJson, valueAt } from "tenon/plugin-api/kit/records";
import { oneLine, printable } from "tenon/plugin-api/kit/text";
import type { ModelTraits } from "tenon/plugin-api/models";
import { Processes, type Piped } from "tenon/plugin-api/processes";
import { Redaction } from "tenon/plugin-api/redaction";

const Program = defineSetting<{ readonly path: string; readonly args: readonly string[] }>("llamaServer");
const Offline = defineSetting<boolean>("offline");

const LOOPBACK = "127.0.0.1";
const POLL_MS = 50;
const REQUEST_TIMEOUT_MS = 10_000;
const PROGRESS_MS = 5000;
const TAIL = { characters: 4000, lines: 12 };

export type Served = ModelTraits & { readonly apiKey: string };

/** One llama-server process. It ends with `scope`. */
export class LlamaServer {
  readonly #scope: ChildScope;
  readonly #name: string;
  readonly #apiKey = randomBytes(24).toString("hex");
  #output = "";
  #failure: TenonError | undefined;

  constructor(scope: ChildScope, name: string) {
    this.#scope = scope;
    this.#name = name;
  }

  /** Resolves once the model is loaded, however long a download takes. `asker` gives the settings. */
  async start(source: readonly string[], asker: Scope, onGone: () => void): Promise<Served> {
    try {
      const port = await freePort();
      const child = await this.#spawn(argumentsFor(source, port, asker), asker);
      const death = this.#watch(child);
      const origin = `http://${LOOPBACK}:${port}`;
      await this.#awaitHealth(origin);
      const traits = traitsOf(await this.#get(`${origin}/props`));
      let isEnding = false;
      this.#scope.onDispose(() => void (isEnding = true));
      void death.then(({ message }) => (isEnding ? undefined : this.#scope.use(Host).warn(message))).finally(onGone);
      return { ...traits, baseUrl: `${origin}/v1`, apiKey: this.#apiKey };
    } catch (error) {
      onGone();
      await this.#scope.dispose();
      throw error;
    }
  }

  async #spawn(args: readonly string[], asker: Scope): Promise<Piped> {
    const scope = this.#scope;
    const { cwd } = scope.use(Host);
    const { path } = asker.use(Settings).get(Program);
    if (scope.has(Redaction)) (await scope.load(Redaction)).add(this.#apiKey);
    const argv = [path.includes("/") ? resolveTyped(path, cwd) : path, ...args] as const;
    // Every user of the machine can read a command line.
    const env = { LLAMA_API_KEY: this.#apiKey };
    try {
      return await scope.use(Processes).spawn({ argv, cwd, env, owner: scope });
    } catch (cause) {
      throw new TenonError(messageOf(cause), {
        code: "no_llama_server",
        remedy: "Install llama.cpp (brew install llama.cpp, or from conda-forge), or set llamaServer.path.",
        cause,
      });
    }
  }

  /** Keeps the end of the output, and resolves to an account of the process's end. */
  async #watch({ stdout, stderr, exit }: Piped): Promise<TenonError> {
    for (const stream of [stdout, stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        this.#output = (this.#output + text).slice(-TAIL.characters);
      });
    }
    const { code, signal } = await exit;
    // The last words may still be in the pipe, which a child of the server could hold open for ever.
    await finished(stderr, { signal: AbortSignal.timeout(1000) }).catch(() => {});
    const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
    const message = [`llama-server for ${this.#name} ${how}.`, ...this.#lines().slice(-TAIL.lines)].join("\n  ");
    return (this.#failure = new TenonError(message, {
      code: "llama_server_failed",
      remedy: "Check the model's name and llamaServer.args. If memory ran out, pass a smaller --context-window.",
    }));
  }

  #lines(): string[] {
    const lines = this.#output.replaceAll(this.#apiKey, "[key]").split(/[\r\n]/);
    return lines.map((line) => printable(line).trim()).filter(Boolean);
  }

  async #awaitHealth(origin: string): Promise<void> {
    const terminal = this.#scope.has(Terminal) ? this.#scope.use(Terminal) : undefined;
    const startedAt = Date.now();
    const progress = setInterval(() => {
      const seconds = Math.round((Date.now() - startedAt) / 1000);
      const line = `Loading ${this.#name} (${seconds} s) ${oneLine(this.#lines().at(-1) ?? "", 100)}`;
      terminal?.stderr.write(`${printable(line.trim())}\n`);
    }, PROGRESS_MS);
    try {
      while ((await this.#get(`${origin}/health`)) === undefined) {
        if (terminal?.signal.aborted) throw new TenonError(`Stopped loading ${this.#name}.`, { code: "aborted" });
        if (this.#failure) throw this.#failure;
        await sleep(POLL_MS);
      }
    } finally {
      clearInterval(progress);
    }
  }

  /** Nothing unless the server answers with success. */
  async #get(url: string): Promise<unknown> {
    try {
      const headers = { authorization: `Bearer ${this.#apiKey}` };
      const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
      const response = await this.#scope.use(Http).request({ url, headers, signal });
      const body = await response.text();
      return response.status === 200 ? tryParseJson(body) : undefined;
    } catch {
      return undefined;
    }
  }
}

/** The address comes last, so that no setting can open the server to the network. */
function argumentsFor(source: readonly string[], port: number, scope: Scope): string[] {
  const settings = scope.use(Settings);
  return [
    "--jinja",
    ...settings.get(Program).args,
    ...(settings.get(Offline) ? ["--offline"] : []),
    ...source,
    "--host",
    LOOPBACK,
    "--port",
    String(port),
  ];
}

function traitsOf(properties: unknown): ModelTraits {
  const contextWindow = valueAt(properties, ["default_generation_settings", "n_ctx"]);
  if (typeof contextWindow !== "number" || contextWindow <= 0) {
    throw new TenonError("llama-server did not report its context window.", {
      code: "llama_server_failed",
      remedy: "Update llama.cpp, and give no --api-key in llamaServer.args.",
    });
  }
  return { contextWindow, input: valueAt(properties, ["modalities", "vision"]) ? ["text", "image"] : ["text"] };
}

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, LOOPBACK), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
