// Fills in `${VAR}`, `${VAR:-default}` and `!command` in an entry.
import { mkdirSync } from "node:fs";
import { Host, TenonError, type Scope } from "tenon/plugin-api";
import { runProgram } from "tenon/plugin-api/kit/program";
import type { McpServer } from "tenon/plugin-api/mcp";
import { Redaction, SECRET_NAME } from "tenon/plugin-api/redaction";
import type { Target } from "./contract.ts";

const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
const COMMAND_MS = 30_000;

export async function hide(scope: Scope, ...secrets: (string | undefined)[]): Promise<void> {
  const redaction = scope.has(Redaction) ? await scope.load(Redaction) : undefined;
  for (const secret of secrets) if (secret) redaction?.add(secret);
}

const unusable = (message: string): TenonError => new TenonError(message, { code: "mcp_bad_value" });

/** Runs in tenon's home, so that no file of the project decides what the command does. */
async function outputOf(command: string, what: string, scope: Scope, signal: AbortSignal): Promise<string> {
  const { home } = scope.use(Host);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const limited = AbortSignal.any([signal, AbortSignal.timeout(COMMAND_MS)]);
  const { code, stdout } = await runProgram({
    argv: ["/bin/sh", "-c", command],
    cwd: home,
    owner: scope,
    signal: limited,
  });
  if (code !== 0 || stdout.trim() === "")
    throw unusable(`The command for ${what} failed or printed nothing. Run it yourself in ${home} to see why.`);
  await hide(scope, stdout.trim());
  return stdout.trim();
}

/** Each secret that it meets is hidden from then on. */
export async function filledIn({ server, root }: Target, scope: Scope, signal: AbortSignal): Promise<McpServer> {
  const secrets: string[] = [];
  const variables: Record<string, string | undefined> = { ...scope.use(Host).env, workspaceFolder: root };
  const substitute = (_: string, name: string, fallback: string | undefined): string => {
    const value = variables[name] || (fallback ?? variables[name]);
    if (typeof value !== "string") throw unusable(`The variable ${name} is not set, and its entry needs it.`);
    if (SECRET_NAME.test(name)) secrets.push(value);
    return value;
  };
  const expand = (text: string): string => (server.literal ? text : text.replace(VARIABLE, substitute));
  async function fill(name: string, text: string): Promise<string> {
    const isCommand = !server.literal && text.startsWith("!");
    const value = isCommand ? await outputOf(text.slice(1), name, scope, signal) : expand(text);
    if (SECRET_NAME.test(name)) secrets.push(value.replace(/^(Bearer|Basic) /i, ""));
    return value;
  }
  const fillAll = async (values: Readonly<Record<string, string>> = {}): Promise<Record<string, string>> =>
    Object.fromEntries(
      await Promise.all(Object.entries(values).map(async ([name, text]) => [name, await fill(name, text)])),
    );

  const { command, args, cwd, url, oauth: { clientId, clientSecret, privateKey, ...oauth } = {} } = server;
  const filled = {
    ...server,
    command: command && expand(command),
    args: args?.map(expand),
    cwd: cwd && expand(cwd),
    url: url && expand(url),
    env: await fillAll(server.env),
    headers: await fillAll(server.headers),
    oauth: {
      ...oauth,
      clientId: clientId && expand(clientId),
      clientSecret: clientSecret && (await fill("clientSecret", clientSecret)),
      privateKey: privateKey && (await fill("privateKey", privateKey)),
    },
  };
  await hide(scope, ...secrets);
  const broken = Object.entries(filled.headers).find(([, value]) => !/^[\t -~]*$/.test(value.trim()));
  if (broken) throw unusable(`The header ${broken[0]} holds a line break or a character outside ASCII.`);
  if (filled.url !== undefined && !/^https?:$/.test(URL.parse(filled.url)?.protocol ?? ""))
    throw unusable("Its url is not a valid http or https address.");
  return filled;
}
