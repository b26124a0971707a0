import { setTimeout as sleep } from "node:timers/promises";
import { Settings, TenonError, type Scope } from "tenon/plugin-api";
import type { ChannelCredentials } from "tenon/plugin-api/channels";
import { Terminal } from "tenon/plugin-api/cli";
import { confirm, setUpUi } from "tenon/plugin-api/kit/set-up";
import { Daemon } from "tenon/plugin-api/serve";
import type { Ui } from "tenon/plugin-api/ui";
import {
  daemonProject,
  GatewaySettings,
  knownChannels,
  projectOf,
  saveCredentials,
  withCredentials,
  type KnownChannel,
} from "../configuration.ts";
import type { Desk } from "../desk.ts";
import { runChannels } from "../run.ts";
import { Store } from "../store.ts";
import { isLocked } from "../supervise.ts";

const HOW_TO_PAIR = "To pair your account, write to the bot, and then send it the code that appears here.";

async function askForCredentials(channel: KnownChannel, scope: Scope, ui: Ui): Promise<ChannelCredentials | undefined> {
  const asked = Object.entries(channel.entry.data.credentials ?? {});
  const isSetUp = channel.missing.length === 0;
  if (isSetUp && (asked.length === 0 || (await confirm(ui, "Keep its credentials?")))) return channel.credentials;
  const implementation = await channel.entry.load();
  if (implementation.guide) ui.show(implementation.guide);
  if (implementation.signIn) return implementation.signIn(scope, ui);
  const credentials: Record<string, string> = {};
  for (const [variable, title] of asked) {
    const value = (await ui.input({ title, kind: "secret" }))?.trim();
    if (!value) return undefined;
    credentials[variable] = value;
  }
  return credentials;
}

/** Runs the channel for real. Once the service has taken the credentials they are saved, and the owner pairs. */
async function tryOut(channel: KnownChannel, scope: Scope, ui: Ui, save: () => Promise<void>): Promise<void> {
  if (isLocked(scope, channel.name)) {
    const remedy = "Stop it first. `tenon gateway status` says where it runs.";
    throw new TenonError(`A gateway is running ${channel.name}.`, { code: "channel_in_use", remedy });
  }
  const { peers } = await Store.open(scope);
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, scope.use(Terminal).signal]);
  let connected: Desk | undefined;
  const until = async (condition: () => unknown): Promise<void> => {
    while (!condition()) await sleep(100, undefined, { signal });
  };
  async function walkThrough(): Promise<void> {
    await until(() => connected);
    await save();
    const isPaired = (): boolean => peers.all().some((peer) => peer.channel === channel.name);
    if (!isPaired() && scope.use(Settings).get(GatewaySettings).dmPolicy === "pairing") {
      ui.show(HOW_TO_PAIR);
      await until(isPaired);
    }
    await connected?.outbox.idle();
  }
  const running = runChannels(scope, [channel], { signal, isVital: () => true, onReady: (desk) => (connected = desk) });
  await Promise.all([running, walkThrough()].map((part) => part.finally(() => done.abort())));
}

/** Resolves to false if the user leaves. */
export async function connect(chosen: KnownChannel, scope: Scope, ui: Ui): Promise<boolean> {
  const credentials = await askForCredentials(chosen, scope, ui);
  if (!credentials) return false;
  async function save(given: ChannelCredentials): Promise<void> {
    const settings = scope.use(Settings);
    const add = (names: unknown): unknown[] => [...new Set([...(Array.isArray(names) ? names : []), chosen.name])];
    if (!chosen.entry.data.credentials) await settings.save("user", "gateway.channels", add);
    else if (given !== chosen.credentials) await saveCredentials(scope, chosen.name, given);
  }
  if (chosen.kind !== "service") await save(credentials);
  else await tryOut(withCredentials(scope, chosen.entry, credentials), scope, ui, () => save(credentials));
  return true;
}

/** Makes this the project whose daemon runs the channels, and says how to start them. */
export async function finish(scope: Scope, ui: Ui): Promise<void> {
  const [here, earlier] = [projectOf(scope), daemonProject(scope)];
  if (!earlier || (earlier !== here && (await confirm(ui, `Move the channels from ${earlier} to this project?`))))
    await scope.use(Settings).save("user", "gateway.project", () => here);
  const isRunning = scope.has(Daemon) && (await (await scope.load(Daemon)).status());
  const start = "`tenon gateway run` starts the gateway, and `tenon daemon install-service` keeps it running.";
  ui.show(`Saved. ${isRunning ? "`tenon daemon reload` applies it." : start}`);
}

export async function setUpChannel(scope: Scope): Promise<number> {
  const ui = setUpUi(scope, "docs/gateway.md lists the variables and settings that a script can use.");
  const offered = knownChannels(scope).filter(({ kind, entry }) => kind === "local" || entry.data.credentials);
  const choices = offered.map(({ name, isWanted, entry }) => ({
    value: name,
    label: name,
    detail: isWanted ? "set up already" : entry.data.description,
  }));
  const picked = await ui.pick({ title: "Which channel?", choices });
  const channel = offered.find(({ name }) => name === picked?.value);
  if (!channel || !(await connect(channel, scope, ui))) return 1;
  await finish(scope, ui);
  return 0;
}
