import { Settings, TenonError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { localTime } from "tenon/plugin-api/kit/time";
import { GatewaySettings, knownChannels, noSuchChannel } from "./configuration.ts";
import { Store } from "./store.ts";

export async function listPaired(scope: Scope): Promise<void> {
  const paired = (await Store.open(scope)).peers.all();
  const rows = paired.map(({ channel, sender, at, name }) => [channel, sender, localTime(at), name ?? ""]);
  const text = rows.length > 0 ? columns([["CHANNEL", "SENDER", "SINCE", "NAME"], ...rows]) : "Nobody is paired.\n";
  printReport(scope, { paired }, text);
}

export async function listPending(scope: Scope): Promise<void> {
  const pending = (await Store.open(scope)).peers.pending();
  const rows = pending.map((one) => [one.channel, one.sender, one.code, localTime(one.expires), one.name ?? ""]);
  const head = ["CHANNEL", "SENDER", "CODE", "UNTIL", "NAME"];
  printReport(scope, { pending }, rows.length > 0 ? columns([head, ...rows]) : "Nobody asks to be paired.\n");
}

export async function approve(scope: Scope): Promise<void> {
  const [channel = "", sender = ""] = scope.use(Args).positionals;
  const services = knownChannels(scope).filter(({ kind }) => kind === "service");
  if (!services.some(({ name }) => name === channel)) throw noSuchChannel(channel, services);
  const { peers } = await Store.open(scope);
  const known =
    peers.find(channel, sender) ?? peers.pending().find((one) => one.channel === channel && one.sender === sender);
  // A mistyped id would otherwise let in whoever has it.
  if (!known && scope.use(Settings).get(GatewaySettings).dmPolicy === "pairing") {
    const remedy = "Have them write to the bot. `tenon gateway pairing pending` lists those who have.";
    throw new TenonError(`${sender} does not ask to be paired on ${channel}.`, { code: "no_request", remedy });
  }
  peers.pair(known ?? { channel, sender, name: null, conversation: null });
  printReport(scope, {}, `${sender} is paired on ${channel}, and can now use the agent as you do.\n`);
}

export async function revoke(scope: Scope): Promise<void> {
  const [channel = "", sender = ""] = scope.use(Args).positionals;
  if (!(await Store.open(scope)).peers.revoke(channel, sender)) {
    const remedy = "`tenon gateway pairing list` shows who is.";
    throw new TenonError(`${sender} is not paired on ${channel}.`, { code: "not_paired", remedy });
  }
  printReport(scope, {}, `${sender} is no longer paired on ${channel}.\n`);
}
