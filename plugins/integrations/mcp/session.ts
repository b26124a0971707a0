import { defineSetting, Settings, type Scope, type Undo } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { among, usualSpelling } from "tenon/plugin-api/kit/name-patterns";
import { McpServers, type McpExposure } from "tenon/plugin-api/mcp";
import { CurrentRole } from "tenon/plugin-api/roles";
import { Executor, Tools, WantedTools } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { readConfig, type Config, type Configured } from "./config.ts";
import { namespaceOf } from "./entry.ts";
import type { ConfigFile } from "./files.ts";
import { Member, within } from "./member.ts";
import type { Pool } from "./pool.ts";
import { McpSettings } from "./settings.ts";
import { FAMILY, resourceTools } from "./tools.ts";

const ToolSelection = defineSetting<{ readonly select?: readonly string[]; readonly exclude: readonly string[] }>(
  "tools",
);
const DefaultTools = defineSetting<readonly string[] | undefined>("defaultTools");
const Rules = defineSetting<Readonly<Record<"allow" | "ask" | "deny", readonly string[]>> | undefined>("permissions");

/** Whether a tool's name, or a pattern, may stand for a tool of this server. */
function mayName(typed: string, server: string): boolean {
  const [pattern, prefix] = [usualSpelling(typed.replace(/^\+/, "")), `${namespaceOf(server)}__`];
  return pattern.startsWith(prefix) || (pattern.includes("*") && prefix.startsWith(pattern.split("*", 1).join("")));
}

/** Whether `--exclude-tools` or a role leaves none of a server's tools, whatever they turn out to be. */
function isRuledOut({ configured: { name } }: Member, scope: Scope): boolean {
  const { tools = ["*"], excludeTools = [] } = scope.has(CurrentRole) ? scope.use(CurrentRole) : {};
  const excluded = [...scope.use(Settings).get(ToolSelection).exclude, ...excludeTools];
  return among(excluded, `${namespaceOf(name)}__*`) || !tools.some((pattern) => mayName(pattern, name));
}

/** Lets a frontend draw, and a first prompt leave, before the servers take the processor. */
const START_DELAY_MS = 300;

/** The servers of one session and its threads. */
export class SessionServers {
  config: Config = { servers: [], autoEnableCodemode: true, problems: [] };
  readonly members = new Map<string, Member>();
  readonly #scope: Scope;
  readonly #pool: Pool;
  readonly #files: readonly ConfigFile[];
  readonly #edits: Map<string, Partial<Configured["entry"]>>;
  readonly #waitedFor = new WeakSet<Member>();
  #contributed: unknown;
  #offered: Undo[] = [];
  #hasStarted = false;

  /** `edits` holds what `/mcp` has changed since the files were read, for all sessions. */
  constructor(scope: Scope, pool: Pool, files: readonly ConfigFile[], edits: Map<string, object>) {
    this.#scope = scope;
    this.#pool = pool;
    this.#files = files;
    this.#edits = edits;
    // Without a user, a run that calls no tool has no use for the servers.
    const timer = scope.has(Ui) ? setTimeout(() => this.#startAll(), START_DELAY_MS).unref() : undefined;
    scope.use(Session).subscribe(({ type }) => type === "tool_execution_start" && this.#startAll());
    scope.onDispose(async () => {
      clearTimeout(timer);
      const members = [...this.members.values()];
      this.members.clear();
      await Promise.all(members.map((member) => member.release()));
    });
  }

  /** Follows the plugins' servers, if they have changed. */
  async sync(): Promise<void> {
    if (this.#contributed !== this.#scope.list(McpServers)) await this.#configure();
  }

  async edit(name: string, change: Partial<Configured["entry"]>): Promise<void> {
    this.#edits.set(name, { ...this.#edits.get(name), ...change });
    await this.#configure();
  }

  /** Waits, once, for the servers whose tools the request is to declare and are not known. `scope` may be a thread's. */
  async beforeRun(scope: Scope, signal: AbortSignal): Promise<void> {
    const wanted = await scope.use(Executor).wanted(scope);
    const needed = [...this.members.values()].filter((member) => this.#declares(member, wanted));
    for (const member of needed) member.show();
    const missing = needed.filter((member) => !member.shown && !this.#waitedFor.has(member));
    if (missing.length === 0) return;
    const started = Promise.all(missing.map(({ connection }) => connection.start()));
    await within(started, this.#scope.use(Settings).get(McpSettings).startWaitMs, signal);
    if (signal.aborted) return;
    for (const member of missing) {
      this.#waitedFor.add(member);
      member.show();
      if (member.shown || member.connection.state !== "connecting") continue;
      member.isLate = this.#scope.list(Tools).has("tool_search");
      this.#pool.warn(`MCP server ${member.configured.name} is slow to start, so the request goes without its tools.`);
    }
    this.#offer();
  }

  /** `scope` may be a thread's, which is told only if it can reach the servers. */
  async promptSection(scope: Scope): Promise<string | undefined> {
    const isIndirect = (exposure: McpExposure): boolean => exposure === "codemode" || exposure === "deferred";
    const members = [...this.members.values()].filter(
      (member) => member.exposures.some(isIndirect) && !isRuledOut(member, scope),
    );
    if (members.length === 0) return undefined;
    const reachable = await scope.use(Executor).reachable(scope);
    const ways = reachable.filter(({ name, isDeclared }) => isDeclared && /^(codemode|tool_search)$/.test(name));
    if (ways.length === 0) {
      if (scope.use(Session) === this.#scope.use(Session) && reachable.some(({ family }) => family === FAMILY))
        this.#pool.warn(
          "Neither codemode nor tool_search is on, so the model cannot find the tools of MCP servers. " +
            'Add one to --tools, or give the servers "exposure": "direct".',
        );
      return undefined;
    }
    const lines = members.map(
      ({ configured, summary }) => `- ${namespaceOf(configured.name)}${summary && `: ${summary}`}`,
    );
    const by = ways.map(({ name }) => name).join(" or ");
    return `These MCP servers have tools named <namespace>__<tool>. Find them with ${by}.\n${lines.join("\n")}`;
  }

  async #configure(): Promise<void> {
    this.#contributed = this.#scope.list(McpServers);
    const config = await readConfig(this.#files, this.#scope);
    const servers = config.servers.map((one) => ({ ...one, entry: { ...one.entry, ...this.#edits.get(one.name) } }));
    this.config = { ...config, servers };
    for (const problem of config.problems) this.#pool.warn(problem);
    this.#checkRules();

    const before = new Map(this.members);
    this.members.clear();
    for (const configured of servers.filter(({ entry }) => entry.enabled !== false)) {
      const old = before.get(configured.name);
      const isSame = JSON.stringify(old?.configured) === JSON.stringify(configured);
      if (isSame) before.delete(configured.name);
      const member = old && isSame ? old : new Member(configured, this.#scope, this.#pool, () => this.#offer());
      this.members.set(configured.name, member);
    }
    // Released after the new leases are taken, so that a change of exposure does not restart a server.
    const released = [...before.values()].map((member) => member.release());
    for (const member of this.members.values()) {
      if (member.connection.state === "connected" || this.#declares(member)) member.show();
      if (this.#hasStarted && member.connection.state === "idle") void member.connection.start();
    }
    this.#offer();
    await Promise.all(released);
  }

  /** Whether a request may declare a tool of this server: by its exposure, by name, or since the session did before. */
  #declares({ configured, exposures }: Member, wanted: readonly string[] = []): boolean {
    const settings = this.#scope.use(Settings);
    const declared = this.#scope.use(Session).conversation.tools.map(({ name }) => name);
    const named = wanted.concat(settings.get(ToolSelection).select ?? [], settings.get(DefaultTools) ?? [], declared);
    return exposures.includes("direct") || named.some((pattern) => mayName(pattern, configured.name));
  }

  /** A slip in a server's name would quietly turn a rule off. */
  #checkRules(): void {
    const { allow = [], ask = [], deny = [] } = this.#scope.use(Settings).get(Rules) ?? {};
    for (const rule of [...deny, ...ask, ...allow].filter((text) => /^mcp__/i.test(text))) {
      if (!this.config.servers.some(({ name }) => mayName(rule.toLowerCase(), name.toLowerCase())))
        this.#pool.warn(`The permission rule ${JSON.stringify(rule)} names no MCP server of this run.`);
    }
  }

  #startAll(): void {
    if (this.#hasStarted) return;
    this.#hasStarted = true;
    for (const { connection } of this.members.values()) if (connection.state === "idle") void connection.start();
  }

  /** The tools that lead to the servers' own, and those for resources. */
  #offer(): void {
    for (const undo of this.#offered.splice(0)) undo();
    const members = [...this.members.values()].filter(({ isHidden }) => !isHidden);
    if (members.length === 0) return;
    const exposures = members.flatMap((member) => member.exposures);
    const wanted = [
      ...(exposures.includes("codemode") && this.config.autoEnableCodemode ? ["codemode"] : []),
      ...(exposures.includes("deferred") ? ["tool_search"] : []),
    ];
    const ofResources = members.filter(({ shown }) => shown?.hasResources).map((member) => member.exposures[0]);
    const widest = (["direct", "deferred"] as const).find((exposure) => ofResources.includes(exposure)) ?? "codemode";
    const tools = resourceTools(widest, () => members.map(({ connection }) => connection));
    this.#offered = [
      this.#scope.contribute(WantedTools, "mcp", wanted),
      ...Object.entries(tools).map(([name, tool]) => this.#scope.contribute(Tools, name, tool)),
    ];
  }
}
