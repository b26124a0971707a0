import { explain, Settings, TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import {
  daemonProject,
  GatewaySettings,
  knownChannels,
  noSuchChannel,
  projectOf,
  type KnownChannel,
} from "./configuration.ts";
import { Desk } from "./desk.ts";
import { Store } from "./store.ts";
import { Supervisor } from "./supervise.ts";

interface RunOptions {
  readonly signal: AbortSignal;
  /** The channels that the gateway ends with. Without one of the others, it goes on. */
  readonly isVital?: (channel: KnownChannel) => boolean;
  readonly onReady?: (desk: Desk) => void;
}

function demandCredentials({ name, missing }: KnownChannel): void {
  if (missing.length === 0) return;
  const remedy = "Set it, or run `tenon onboard channel`.";
  throw new UsageError(`The ${name} channel needs ${missing.join(" and ")}.`, { code: "no_credentials", remedy });
}

/** Runs until the signal aborts, or no channel is left. */
export async function runChannels(scope: Scope, channels: readonly KnownChannel[], options: RunOptions): Promise<void> {
  const { isVital = () => false, onReady = () => {} } = options;
  const [storeScope, stop] = [scope.child(), new AbortController()];
  const signal = AbortSignal.any([options.signal, stop.signal]);
  const failures: unknown[] = [];
  try {
    const store = await Store.open(storeScope);
    const desks = new Map(channels.map((channel) => [channel.name, new Desk(channel, scope, store, signal)]));
    const supervised = [...desks.values()].map(async (desk) => {
      try {
        demandCredentials(desk.channel);
        await new Supervisor(desk, desks, () => onReady(desk)).run();
      } catch (error) {
        if (signal.aborted) return;
        if (isVital(desk.channel)) failures.push(error);
        else desk.log(`Stopped. ${explain(error)}`);
      }
      desk.close();
      if (isVital(desk.channel)) stop.abort();
    });
    await Promise.all(supervised);
  } finally {
    await storeScope.dispose();
  }
  if (failures.length > 0) throw failures[0];
}

function checkedChannels(scope: Scope): KnownChannel[] {
  const known = knownChannels(scope);
  const isKnown = (name: string): boolean => known.some((channel) => channel.name === name);
  const unknown = scope
    .use(Settings)
    .get(GatewaySettings)
    .channels.find((name) => !isKnown(name));
  if (unknown !== undefined) throw noSuchChannel(unknown, known);
  return known;
}

export async function runInForeground(scope: Scope): Promise<void> {
  const isFlagged = ({ name }: KnownChannel): boolean => scope.use(Args).has(name);
  const channels = checkedChannels(scope).filter((channel) => channel.isWanted || isFlagged(channel));
  if (channels.length === 0) {
    const remedy = "Run `tenon onboard channel`, or give --stdio or --webchat.";
    throw new UsageError("No channel is set up.", { code: "no_channel", remedy });
  }
  const isVital = (channel: KnownChannel): boolean =>
    isFlagged(channel) || channel.kind === "terminal" || channels.length === 1;
  const { signal } = scope.use(Terminal);
  await runChannels(scope, channels, { signal, isVital });
  if (!signal.aborted && !channels.some(isVital))
    throw new TenonError("Every channel has stopped.", { code: "no_channel" });
}

export async function runInDaemon(scope: Scope, signal: AbortSignal): Promise<void> {
  if ((daemonProject(scope) ?? projectOf(scope)) !== projectOf(scope)) return;
  const channels = checkedChannels(scope).filter(({ isWanted, kind }) => isWanted && kind !== "terminal");
  if (channels.length > 0) await runChannels(scope, channels, { signal });
}
