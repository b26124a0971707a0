import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { printReport } from "tenon/plugin-api/kit/report";
import { Terminal } from "tenon/plugin-api/cli";
import type { Diagnosis, Examination } from "tenon/plugin-api/doctor";
import { SECRET_NAME } from "tenon/plugin-api/redaction";
import type { Configured } from "../config.ts";
import { Connection } from "../connection.ts";
import { exposuresOf } from "../entry.ts";
import { AUTH_FILE } from "../token-store.ts";
import { fileOf } from "./save.ts";
import { configOf, serverNamed, targetHere, wordsOf } from "./servers.ts";
import { addressOf, countOf, MASK, statusOf, type Status } from "./status.ts";

/** Every request carries the schemas of direct tools. */
const MANY_DIRECT = 30;

const indented = (text: string): string => text.replace(/^/gm, "  ");

const isReference = (value: string): boolean => /^!|^(\w+ )?\$\{\w+(:-)?\}$/.test(value);

async function check(configured: Configured, scope: Scope): Promise<Status> {
  if (configured.entry.enabled === false) return statusOf(configured, undefined);
  const { signal } = scope.use(Terminal);
  const connection = new Connection(targetHere(configured, scope), scope);
  await connection.reach(signal).catch(() => {});
  const status = statusOf(configured, connection);
  await connection.close();
  signal.throwIfAborted();
  return status;
}

function untrusted(scope: Scope): string[] {
  const [file, { projectDir }] = [fileOf(scope, "project"), scope.use(Host)];
  const isIgnored = !projectDir && file !== fileOf(scope, "user") && existsSync(file);
  return isIgnored ? [`${file} is not read, since the project is not trusted. See \`tenon trust\`.`] : [];
}

const isSound = ({ state }: Status): boolean => state === "connected" || state === "disabled";

function summary(status: Status, details: readonly string[]): string {
  const { name, state, exposure, error, notes } = status;
  const head = [state, countOf(status), state === "connected" && exposure].filter(Boolean).join(", ");
  const lines = [status.address, ...details, ...notes, error?.replace(/^MCP server \S+ /, "") ?? ""];
  return `${name}: ${head}\n${indented(lines.filter(Boolean).join("\n"))}\n`;
}

export async function list(scope: Scope): Promise<number> {
  const { servers: configured, problems } = await configOf(scope);
  const servers = await Promise.all(configured.map((one) => check(one, scope)));
  const notes = untrusted(scope);
  const blocks = servers.map((status) => summary(status, [status.tools.map(({ name }) => name).join(", ")]));
  if (servers.length + problems.length === 0)
    blocks.push("There are no MCP servers. Add one with `tenon mcp add` or `tenon mcp import`.\n");
  printReport(
    scope,
    { servers, problems, notes },
    [...blocks, ...[...problems, ...notes].map((line) => `${line}\n`)].join(""),
  );
  return problems.length === 0 && servers.every(isSound) ? 0 : 1;
}

export async function get(scope: Scope): Promise<void> {
  const { name, entry, source } = serverNamed(wordsOf(scope)[0] ?? "", await configOf(scope));
  const masked = (values: object, isSecret: (key: string) => boolean): object =>
    Object.fromEntries(
      Object.entries(values).map(([key, value]) => [key, isSecret(key) && !isReference(String(value)) ? MASK : value]),
    );
  const { command: _command, args: _args, url: _url, env, headers, oauth, ...rest } = entry;
  const shown = {
    name,
    source,
    address: addressOf(entry),
    ...rest,
    ...(env && { env: masked(env, () => true) }),
    ...(headers && { headers: masked(headers, () => true) }),
    ...(oauth && { oauth: masked(oauth, (key) => key === "clientSecret" || key === "privateKey") }),
  };
  const lines = Object.entries(shown).map(
    ([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}\n`,
  );
  printReport(scope, shown, lines.join(""));
}

function adviceOn({ entry, layer }: Configured, status: Status): string[] {
  const written = Object.entries({ ...entry.env, ...entry.headers, clientSecret: entry.oauth?.clientSecret ?? "" })
    .filter(([key, value]) => layer === "project" && value && SECRET_NAME.test(key) && !isReference(value))
    .map(([key]) => `${key} is written out in a project's file. Use \${VAR} or !command.`);
  const unmatched = Object.keys(entry.toolExposure ?? {})
    .filter(
      (key) => status.state === "connected" && !key.includes("*") && !status.tools.some(({ name }) => name === key),
    )
    .map((key) => `toolExposure names ${key}, which is not one of its tools.`);
  const direct = exposuresOf(entry).includes("direct")
    ? status.tools.filter(({ exposure }) => exposure === "direct").length
    : 0;
  return [
    ...written,
    ...unmatched,
    ...(/\s/.test(entry.command ?? "") && status.error
      ? ['The command has a space in it. Its arguments belong in "args".']
      : []),
    ...(direct > MANY_DIRECT ? [`${direct} direct tools go into every request. "deferred" loads them on demand.`] : []),
  ];
}

export async function doctor(scope: Scope): Promise<number> {
  const config = await configOf(scope);
  const [name] = wordsOf(scope);
  const { home } = scope.use(Host);
  const servers = await Promise.all(
    (name === undefined ? config.servers : [serverNamed(name, config)]).map(async (configured) => {
      const started = performance.now();
      const status = await check(configured, scope);
      return { ...status, ms: Math.round(performance.now() - started), advice: adviceOn(configured, status) };
    }),
  );
  const tokens = join(home, AUTH_FILE);
  const isExposed = ((statSync(tokens, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) !== 0;
  const problems = [...config.problems, ...(isExposed ? [`Other users can read ${tokens}. Run chmod 600 on it.`] : [])];
  const [notes, log] = [untrusted(scope), join(home, "mcp.log")];
  const blocks = servers.map((status) => {
    const spoken = status.protocolVersion ? [`revision ${status.protocolVersion}, ${status.ms} ms`] : [];
    return summary(status, [`from ${status.source}`, ...spoken, ...status.advice]);
  });
  const isWell = problems.length === 0 && servers.every(isSound);
  const verdict = isWell ? "No faults found." : `The servers' own output is in ${log}.`;
  printReport(
    scope,
    { servers, problems, notes, log },
    `${blocks.join("")}${[...problems, ...notes, verdict].join("\n")}\n`,
  );
  return isWell ? 0 : 1;
}

/** For `tenon doctor`. A local server may use the network too, so none is started without it. */
export async function diagnose({ scope, network }: Examination): Promise<Diagnosis[]> {
  const { servers, problems } = await configOf(scope);
  const statuses = network ? await Promise.all(servers.map((server) => check(server, scope))) : [];
  const faults = [
    ...problems,
    ...statuses.filter((status) => !isSound(status)).map(({ name, state, error }) => error ?? `${name}: ${state}`),
  ];
  if (faults.length > 0) return faults.map((text) => ({ status: "warn", text, fix: "`tenon mcp doctor` says more." }));
  return [{ status: "ok", text: servers.map(({ name }) => name).join(", ") || "No servers" }];
}
