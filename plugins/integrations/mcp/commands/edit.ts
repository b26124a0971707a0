import { Host, messageOf, UsageError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { valueAt } from "tenon/plugin-api/kit/records";
import { printReport } from "tenon/plugin-api/kit/report";
import { readOptionalFile } from "tenon/plugin-api/kit/user-files";
import { parseConfig } from "../config.ts";
import { complete, readEntry } from "../entry.ts";
import { chosenLayer, fileOf, refuseClash, saveServers } from "./save.ts";
import { wordsOf } from "./servers.ts";

const LOCAL_FLAGS = ["env", "cwd"];
const REMOTE_FLAGS = [
  "header",
  "bearer-token-env-var",
  "oauth-client-id",
  "oauth-client-secret",
  "oauth-callback-port",
  "oauth-client-name",
];

const misuse = (message: string, remedy?: string): UsageError =>
  new UsageError(message, { code: "bad_arguments", remedy });

/** The value may be a secret, so an error does not repeat it. */
function pairsOf(args: Args, flag: string, form: RegExp): [string, string][] {
  return args.strings(flag).map((text) => {
    const [, key, value] = form.exec(text) ?? [];
    if (key === undefined || value === undefined) throw misuse(`--${flag} takes KEY=VALUE.`);
    return [key, value];
  });
}

function unlessEmpty(pairs: [string, unknown][]): object | undefined {
  const given = pairs.filter(([, value]) => value !== undefined);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

function remoteFields(args: Args): object {
  const [variable, port] = [args.string("bearer-token-env-var"), args.string("oauth-callback-port")];
  if (variable !== undefined && !/^[A-Za-z_]\w*$/.test(variable))
    throw misuse("--bearer-token-env-var takes the name of a variable, not its value.");
  const bearer: [string, string][] = variable ? [["Authorization", `Bearer \${${variable}}`]] : [];
  return {
    headers: unlessEmpty([...pairsOf(args, "header", /^([^=:]+)[=:]\s*([^]*)$/), ...bearer]),
    oauth: unlessEmpty([
      ["clientId", args.string("oauth-client-id")],
      ["clientSecret", args.string("oauth-client-secret")],
      ["callbackPort", port && Number(port)],
      ["clientName", args.string("oauth-client-name")],
    ]),
  };
}

async function store(name: string, raw: unknown, scope: Scope): Promise<void> {
  let isNew = true;
  const entry = await readEntry(name, raw, scope)
    .then(complete)
    .catch((error: unknown) => Promise.reject(misuse(`Cannot add "${name}": ${messageOf(error)}`)));
  const layer = chosenLayer(scope);
  const file = await saveServers(scope, layer, (servers) => {
    refuseClash(name, Object.keys(servers));
    isNew = !Object.hasOwn(servers, name);
    return [{ path: [name], value: entry }];
  });
  const next =
    layer === "project" && !scope.use(Host).projectDir
      ? "`tenon mcp list` checks it, and says if the project needs trust."
      : "`tenon mcp list` checks it.";
  printReport(scope, { name, file, replaced: !isNew }, `${isNew ? "Added" : "Replaced"} ${name} in ${file}. ${next}\n`);
}

export function add(scope: Scope): Promise<void> {
  const [args, [name = "", command, ...rest]] = [scope.use(Args), wordsOf(scope)];
  const url = args.string("url");
  if ((url === undefined) === (command === undefined))
    throw misuse("A server needs either a command or --url.", "Write `-- <command> [args...]` last, or `--url <url>`.");
  if (command !== undefined && /^https?:\/\//.test(command))
    throw misuse("That command is an address.", "Put --url before it.");
  const stray = (url === undefined ? REMOTE_FLAGS : LOCAL_FLAGS).find((flag) => args.has(flag));
  if (stray) throw misuse(`--${stray} is for servers with ${url === undefined ? "--url" : "a command"}.`);
  const entry = {
    type: args.string("transport"),
    command,
    args: rest.length > 0 ? rest : undefined,
    env: unlessEmpty(pairsOf(args, "env", /^([^=]+)=([^]*)$/)),
    cwd: args.string("cwd"),
    url,
    ...remoteFields(args),
    exposure: args.string("exposure"),
    description: args.string("description"),
  };
  return store(name, entry, scope);
}

export function addJson(scope: Scope): Promise<void> {
  const [name = "", json = ""] = wordsOf(scope);
  const value = parseJsonc(json, "The JSON");
  // Servers' instructions give the entry inside a whole file.
  return store(name, valueAt(value, ["mcpServers", name]) ?? value, scope);
}

export async function remove(scope: Scope): Promise<void> {
  const [[name = ""], layer] = [wordsOf(scope), chosenLayer(scope)];
  const file = fileOf(scope, layer);
  if (!Object.hasOwn(parseConfig(readOptionalFile(file), file).servers, name)) {
    const remedy =
      layer === "user" ? "For a project's server, add --local." : "For your own server, leave out --local.";
    throw new UsageError(`There is no MCP server "${name}" in ${file}.`, { code: "unknown_mcp_server", remedy });
  }
  await saveServers(scope, layer, () => [{ path: [name], value: undefined }]);
  printReport(scope, { name, file }, `Removed ${name} from ${file}.\n`);
}
