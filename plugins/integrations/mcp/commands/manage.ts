// The /mcp command.
import { Host, UsageError } from "tenon/plugin-api";
import { valueAt } from "tenon/plugin-api/kit/records";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { McpServer } from "tenon/plugin-api/mcp";
import type { SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import type { Configured } from "../config.ts";
import { EXPOSURES } from "../entry.ts";
import type { SessionServers } from "../session.ts";
import { TokenStore } from "../token-store.ts";
import { SIGN_IN_SECONDS } from "./auth.ts";
import { saveServers } from "./save.ts";
import { serverNamed } from "./servers.ts";
import { countOf, statusOf, type Status } from "./status.ts";

const statusIn = (servers: SessionServers, configured: Configured): Status =>
  statusOf(configured, servers.members.get(configured.name)?.connection);

function actionsFor({ entry }: Configured): string[] {
  if (entry.enabled === false) return ["enable"];
  const others = EXPOSURES.filter((exposure) => exposure !== (entry.exposure ?? "codemode"));
  return [
    "tools",
    "reconnect",
    ...(entry.url ? ["login", "logout"] : []),
    ...others.map((one) => `exposure ${one}`),
    "disable",
  ];
}

export function completions(args: string, servers: SessionServers | undefined): string[] {
  const lines = (servers?.config.servers ?? []).flatMap((one) =>
    args.includes(" ") ? actionsFor(one).map((action) => `${one.name} ${action}`) : [one.name],
  );
  return lines.filter((line) => line.startsWith(args));
}

const errorView = (text: string): View => ({ type: "text", tone: "error", text });

function overview(servers: SessionServers): View {
  const all = servers.config.servers.map((one) => statusIn(servers, one));
  const rows = all.map((status) => [status.name, status.state, countOf(status), status.exposure]);
  const faults = [...servers.config.problems, ...all.flatMap(({ error }) => error ?? [])];
  return { type: "group", children: [{ type: "table", rows }, ...faults.map(errorView)] };
}

function details(status: Status, withTools: boolean): View {
  const title = `${status.name}: ${[status.state, countOf(status), status.exposure].filter(Boolean).join(", ")}`;
  const rows = status.tools.map(({ name, exposure, description }) => [name, exposure, oneLine(description, 50)]);
  const tools: View[] = withTools ? [{ type: "table", rows }, ...status.notes] : [];
  return {
    type: "group",
    title,
    children: [status.address, ...tools, ...(status.error ? [errorView(status.error)] : [])],
  };
}

/** A plugin's server has no file, so its change lasts until tenon ends. */
async function change(
  { name, layer }: Configured,
  patch: McpServer,
  servers: SessionServers,
  { scope }: SlashContext,
): Promise<void> {
  if (layer) {
    await saveServers(scope, layer, (saved) => {
      if (!Object.hasOwn(saved, name))
        throw new UsageError(`${name} is no longer in its file. Run /reload.`, { code: "unknown_mcp_server" });
      const isSpeltOtherwise = "enabled" in patch && valueAt(saved, [name, "disabled"]) !== undefined;
      const fields = Object.entries({ ...patch, ...(isSpeltOtherwise && { disabled: undefined }) });
      return fields.map(([key, value]) => ({ path: [name, key], value }));
    });
  }
  await servers.edit(name, patch);
}

async function act(
  action: string,
  configured: Configured,
  servers: SessionServers,
  context: SlashContext,
): Promise<void> {
  const [{ scope, signal }, { name }] = [context, configured];
  const exposure = EXPOSURES.find((one) => action === `exposure ${one}`);
  if (exposure) await change(configured, { exposure }, servers, context);
  else if (action === "enable" || action === "disable")
    await change(configured, { enabled: action === "enable" }, servers, context);
  else if (!actionsFor(configured).includes(action)) {
    const remedy = `Choose from: ${actionsFor(configured).join(", ")}.`;
    throw new UsageError(`/mcp ${name} has no action "${action}".`, { code: "bad_arguments", remedy });
  }
  const connection = servers.members.get(name)?.connection;
  if (!connection) return;
  if (action === "logout") await new TokenStore(name, scope).forget();
  if (action === "login") {
    const say = (text: string): void => (scope.has(Ui) ? scope.use(Ui).show(text) : scope.use(Host).warn(text));
    await (await import("../client.bundle.ts")).signIn(connection.target, { scope, signal, say }, SIGN_IN_SECONDS);
  }
  if (["reconnect", "login", "logout"].includes(action)) await connection.close();
  if (action !== "logout") await connection.reach(signal).catch(() => {});
}

async function pickServer(servers: SessionServers, { scope, signal }: SlashContext): Promise<string | undefined> {
  const choices = servers.config.servers.map((one) => {
    const status = statusIn(servers, one);
    return {
      value: one.name,
      label: one.name,
      detail: [status.state, countOf(status), status.exposure].filter(Boolean).join(", "),
    };
  });
  return scope.has(Ui) && choices.length > 0
    ? (await scope.use(Ui).pick({ title: "MCP servers", choices, signal }))?.value
    : undefined;
}

export async function manage(
  args: string,
  servers: SessionServers | undefined,
  context: SlashContext,
): Promise<SlashResult> {
  const { scope, signal } = context;
  if (!servers || servers.config.servers.length + servers.config.problems.length === 0)
    return { view: "There are no MCP servers. Add one with `tenon mcp add` or `tenon mcp import`, then /reload." };
  const [typed, ...words] = args.split(/\s+/).filter(Boolean);
  const name = typed ?? (await pickServer(servers, context));
  if (name === undefined) return { view: overview(servers) };
  const configured = serverNamed(name, servers.config);
  const { error, address } = statusIn(servers, configured);
  const question = { title: name, detail: error ?? address, options: actionsFor(configured), signal };
  const action =
    words.join(" ") ||
    (scope.has(Ui) ? await scope.use(Ui).select(question) : actionsFor(configured).find((one) => one === "tools"));
  if (action !== undefined) await act(action, configured, servers, context);
  return { view: details(statusIn(servers, serverNamed(name, servers.config)), action === "tools") };
}
