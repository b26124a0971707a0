// Other clients' files: where they are, and what their entries mean here.
import { join } from "node:path";
import type { Environment } from "tenon/plugin-api";
import { isRecord, valueAt } from "tenon/plugin-api/kit/records";
import { badEntry } from "../entry.ts";
import schema from "../server.schema.json" with { type: "json" };

export const PROJECT_FILES = [".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json"];

const CARRIED = new Set([...Object.keys(schema.properties), "disabled", "serverUrl", "transport", "transportType"]);

/** The files of Claude Code, Claude Desktop, Cursor and VS Code that hold the user's own servers. */
export function userFiles(home: string, env: Environment): string[] {
  const apps =
    process.platform === "darwin"
      ? join(home, "Library/Application Support")
      : env["XDG_CONFIG_HOME"] || join(home, ".config");
  return [
    join(env["CLAUDE_CONFIG_DIR"] || home, ".claude.json"),
    join(apps, "Claude/claude_desktop_config.json"),
    join(home, ".cursor/mcp.json"),
    join(apps, "Code/User/mcp.json"),
    join(apps, "Code/User/settings.json"),
  ];
}

/** Nothing if the file has no place for servers. */
export function serversIn(root: unknown, project: string): [string, unknown][] | undefined {
  const places = [
    ["mcpServers"],
    ["servers"],
    ["mcp", "servers"],
    ["mcp.servers"],
    ["settings", "mcp", "servers"],
    ["projects", project, "mcpServers"],
  ];
  const found = places.map((keys) => valueAt(root, keys)).filter(isRecord);
  // A Claude Code plugin's .mcp.json has its servers at the top.
  const isBare = (value: unknown): boolean =>
    typeof (valueAt(value, ["command"]) ?? valueAt(value, ["url"])) === "string";
  if (found.length === 0 && isRecord(root) && Object.values(root).length > 0 && Object.values(root).every(isBare))
    found.push(root);
  return found.length > 0 ? [...new Map(found.flatMap((servers) => Object.entries(servers)))] : undefined;
}

export function legalName(name: string): string {
  const joined = name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^A-Za-z0-9]{2,}|[^\w-]/g, "-");
  return joined.slice(-40).replace(/^[_-]+|[_-]+$/g, "");
}

function translated(value: unknown, note: (text: string) => void): unknown {
  if (Array.isArray(value)) return value.map((item) => translated(item, note));
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, translated(item, note)]));
  if (typeof value !== "string") return value;
  return value.replace(/\$\{([^}]*)\}/g, (whole, inner: string) => {
    if (inner === "userHome") return "${HOME}";
    if (inner === "workspaceRoot") return "${workspaceFolder}";
    if (inner === "pathSeparator" || inner === "/") return "/";
    if (inner.startsWith("env:")) return `\${${inner.slice(4)}:-}`;
    if (inner.startsWith("input:")) {
      const name = inner.slice(6).replace(/\W+/g, "_").replace(/^\d/, "_$&").toUpperCase();
      note(`set the variable ${name} to what VS Code asked you for`);
      return `\${${name}}`;
    }
    if (/^\w+:[^-]|^workspaceFolderBasename$/.test(inner)) throw badEntry(`${whole} has a value only in that editor`);
    return whole;
  });
}

/** `note` gets what the user must know of the result. */
export function ownForm(raw: unknown, note: (text: string) => void): unknown {
  if (!isRecord(raw)) return raw;
  const { auth, timeout, ...rest } = raw;
  for (const key of Object.keys(rest).filter((one) => !CARRIED.has(one))) note(`${key} was not carried over`);
  const entry = Object.fromEntries(Object.entries(rest).filter(([key]) => CARRIED.has(key)));
  const secrets = [entry["env"], entry["headers"], entry["oauth"], auth]
    .filter(isRecord)
    .flatMap((one) => Object.entries(one));
  const risky = secrets.find(([, value]) => typeof value === "string" && value.startsWith("!"));
  if (risky) throw badEntry(`the value of ${risky[0]} starts with "!", which would run as a command here`);
  if (isRecord(auth)) {
    const scope = Array.isArray(auth["scopes"]) ? auth["scopes"].join(" ") : undefined;
    entry["oauth"] = { clientId: auth["CLIENT_ID"], clientSecret: auth["CLIENT_SECRET"], scope };
  }
  // Some clients count in milliseconds.
  entry["timeout"] = typeof timeout === "number" && timeout > 3600 ? timeout / 1000 : timeout;
  return translated(entry, note);
}
