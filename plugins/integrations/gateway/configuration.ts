// Which channels there are, and which of them are set up.
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { defineSetting, Host, Settings, UsageError, type Contribution, type Scope } from "tenon/plugin-api";
import { Channels, type Channel, type ChannelCredentials, type ChannelData } from "tenon/plugin-api/channels";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { updateLockedFile } from "tenon/plugin-api/kit/locked-file";
import { projectRoot, resolveTyped } from "tenon/plugin-api/kit/paths";
import { isRecord } from "tenon/plugin-api/kit/records";
import { readOptionalFile } from "tenon/plugin-api/kit/user-files";
import { Redaction } from "tenon/plugin-api/redaction";

export const GatewaySettings = defineSetting<{
  readonly channels: readonly string[];
  readonly project?: string;
  readonly dmPolicy: "pairing" | "allowlist";
  readonly groups: readonly string[];
  readonly approvalSeconds: number;
}>("gateway");

export interface KnownChannel {
  readonly name: string;
  readonly kind: NonNullable<ChannelData["kind"]>;
  readonly entry: Contribution<Channel, ChannelData>;
  readonly credentials: ChannelCredentials;
  /** The variables that it still needs. */
  readonly missing: readonly string[];
  /** It has some credentials, or the settings name it. */
  readonly isWanted: boolean;
}

export const gatewayFile = (scope: Scope, name: string): string => join(scope.use(Host).home, "gateway", name);

export const projectOf = (scope: Scope): string => projectRoot(scope.use(Host).cwd);

/** The project whose daemon runs the channels, if the user has named one. */
export function daemonProject(scope: Scope): string | undefined {
  const { project } = scope.use(Settings).get(GatewaySettings);
  const path = project && resolveTyped(project, scope.use(Host).home);
  return path && existsSync(path) ? projectRoot(realpathSync(path)) : path;
}

function parseCredentials(text: string, file: string): Record<string, ChannelCredentials> {
  const all = parseJsonc(text, file) ?? {};
  const isTexts = (entry: unknown): boolean =>
    isRecord(entry) && Object.values(entry).every((value) => typeof value === "string");
  if (isRecord(all) && Object.values(all).every(isTexts)) return all as Record<string, ChannelCredentials>;
  throw new UsageError(`${file} is damaged: it must hold an object of texts for each channel.`, {
    code: "malformed_file",
    remedy: "Correct it, or move it away and run `tenon onboard channel`.",
  });
}

export async function saveCredentials(scope: Scope, channel: string, credentials: ChannelCredentials): Promise<void> {
  const file = gatewayFile(scope, "credentials.json");
  await updateLockedFile(
    file,
    (text) => `${JSON.stringify({ ...parseCredentials(text, file), [channel]: credentials }, null, 2)}\n`,
  );
}

/** Also has the credentials redacted from now on. */
export function withCredentials(
  scope: Scope,
  entry: KnownChannel["entry"],
  credentials: ChannelCredentials,
): KnownChannel {
  const { name, data } = entry;
  const variables = Object.keys(data.credentials ?? {});
  for (const variable of variables) scope.use(Redaction).add(credentials[variable] ?? "");
  const missing = variables.filter((variable) => !credentials[variable]);
  const isNamed = scope.use(Settings).get(GatewaySettings).channels.includes(name);
  const isWanted = isNamed || missing.length < variables.length;
  return { name, kind: data.kind ?? "service", entry, credentials, missing, isWanted };
}

/** A variable wins over what is stored. */
export function knownChannels(scope: Scope): KnownChannel[] {
  const [file, { env }] = [gatewayFile(scope, "credentials.json"), scope.use(Host)];
  const stored = parseCredentials(readOptionalFile(file), file);
  return [...scope.list(Channels).values()].map((entry) => {
    const set = Object.keys(entry.data.credentials ?? {}).flatMap((variable) => {
      const value = env[variable]?.trim();
      return value ? [[variable, value]] : [];
    });
    return withCredentials(scope, entry, { ...stored[entry.name], ...Object.fromEntries(set) });
  });
}

export function noSuchChannel(name: string, known: readonly KnownChannel[]): UsageError {
  const remedy = `Choose from ${known.map((channel) => channel.name).join(", ")}.`;
  return new UsageError(`There is no channel "${name}" to use here.`, { code: "unknown_channel", remedy });
}
