import { text } from "node:stream/consumers";
import { defineSetting, messageOf, Settings, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { Processes } from "tenon/plugin-api/processes";
import { withoutSecrets } from "./source.ts";

const NpmCommand = defineSetting<[string, ...string[]]>("npmCommand");
const Offline = defineSetting<boolean | undefined>("offline");

const ENV = {
  GIT_TERMINAL_PROMPT: "0",
  // Set while tenon runs from a git hook, they would point git at that repository.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  npm_config_update_notifier: "false",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_global: "false",
};

/** Runs npm, git and tar. Each method resolves to the output, or rejects with the end of the errors. */
export class Programs {
  readonly scope: Scope;
  readonly #signal: AbortSignal | undefined;
  readonly #env: Record<string, string | undefined>;

  /** With a deadline, a server that does not answer is not tried again. */
  constructor(scope: Scope, deadlineMs?: number) {
    this.scope = scope;
    const interrupt = scope.has(Terminal) ? scope.use(Terminal).signal : undefined;
    this.#signal = deadlineMs === undefined ? interrupt : AbortSignal.timeout(deadlineMs);
    this.#env = deadlineMs === undefined ? ENV : { ...ENV, npm_config_fetch_retries: "0" };
  }

  get isOffline(): boolean {
    return (
      this.scope.use(Settings).get(Offline) === true || (this.scope.has(Args) && this.scope.use(Args).has("offline"))
    );
  }

  /** Call before anything that may use the network. */
  demandOnline(what: string): void {
    if (!this.isOffline) return;
    const remedy = "Leave out --offline and TENON_OFFLINE.";
    throw new UsageError(`${withoutSecrets(what)} cannot be fetched offline.`, { code: "offline", remedy });
  }

  npm(cwd: string, ...args: string[]): Promise<string> {
    return this.run(cwd, [
      ...this.scope.use(Settings).get(NpmCommand),
      ...args,
      ...(this.isOffline ? ["--offline"] : []),
    ]);
  }

  /** Hooks and line-ending conversion are off, so that a checkout runs nothing and is the same everywhere. */
  git(cwd: string, ...args: string[]): Promise<string> {
    const config = ["core.hooksPath=/dev/null", "core.autocrlf=false", "core.eol=lf"].flatMap((item) => ["-c", item]);
    return this.run(cwd, ["git", ...config, ...args]);
  }

  async run(cwd: string, argv: [string, ...string[]]): Promise<string> {
    const failure = (problem: string): TenonError =>
      new TenonError(withoutSecrets(`${argv[0]} failed: ${problem}`), { code: "install_failed" });
    const processes = await this.scope.load(Processes);
    const child = await processes
      .spawn({ argv, cwd, env: this.#env, owner: this.scope, signal: this.#signal })
      .catch((error: unknown) => Promise.reject(failure(messageOf(error))));
    child.stdin.on("error", () => {}).end();
    const [output, errors, { code }] = await Promise.all([text(child.stdout), text(child.stderr), child.exit]);
    if (code === 0) return output.trim();
    if (this.#signal?.aborted) throw failure("it was stopped before it finished.");
    const lines = errors.split("\n").filter((line) => !/^npm (warn|notice)|complete log|^(npm error)?\s*$/.test(line));
    throw failure(lines.slice(0, 8).join("\n") || `exit code ${code}.`);
  }
}
