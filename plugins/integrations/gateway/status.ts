import { Settings, type Scope } from "tenon/plugin-api";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { daemonProject, GatewaySettings, knownChannels, type KnownChannel } from "./configuration.ts";
import { Store } from "./store.ts";
import { HOLDER, isLocked, type Holder } from "./supervise.ts";

export interface ChannelStatus extends Partial<Holder> {
  readonly name: string;
  readonly state: "running" | "stopped" | "incomplete" | "off";
  readonly missing: readonly string[];
  readonly paired: number;
  readonly pending: number;
}

function statusOf({ name, isWanted, missing }: KnownChannel, scope: Scope, store: Store): ChannelStatus {
  const count = (all: readonly { channel: string }[]): number => all.filter(({ channel }) => channel === name).length;
  const common = { name, missing, paired: count(store.peers.all()), pending: count(store.peers.pending()) };
  if (isLocked(scope, name)) return { ...common, state: "running", ...JSON.parse(store.recall(name, HOLDER) ?? "{}") };
  return { ...common, state: isWanted ? (missing.length > 0 ? "incomplete" : "stopped") : "off" };
}

export async function channelStatuses(scope: Scope): Promise<ChannelStatus[]> {
  const store = await Store.open(scope);
  const channels = knownChannels(scope).filter(({ kind }) => kind !== "terminal");
  return channels.map((channel) => statusOf(channel, scope, store));
}

function rowOf({ name, state, paired, pending, missing, pid, project, detail }: ChannelStatus): string[] {
  const notes = { running: `${detail}, process ${pid} in ${project}`, incomplete: `needs ${missing.join(", ")}` };
  return [
    name,
    state,
    String(paired),
    String(pending),
    state === "running" || state === "incomplete" ? notes[state] : "",
  ];
}

export async function showStatus(scope: Scope): Promise<void> {
  const { dmPolicy, groups } = scope.use(Settings).get(GatewaySettings);
  const [channels, project] = [await channelStatuses(scope), daemonProject(scope) ?? null];
  const summary = columns([
    ["Strangers", dmPolicy === "pairing" ? "may ask to be paired" : "get no answer"],
    ["Groups", groups.join(", ") || "none"],
    ["Daemon", project ?? "whichever project's starts first"],
  ]);
  const table = columns([["CHANNEL", "STATE", "PAIRED", "PENDING", ""], ...channels.map(rowOf)]);
  printReport(scope, { channels, dmPolicy, groups, project }, `${table}\n${summary}`);
}
