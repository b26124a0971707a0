import { explain, Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { localTime } from "tenon/plugin-api/kit/time";
import { Daemon } from "tenon/plugin-api/serve";
import { renderUnicodeCompact } from "uqr";
import { addressOf, doorOf, fingerprintOf, transportOf } from "./door.ts";
import { CODE_MINUTES, issueCode } from "./pairing.ts";
import { changeState, readState, type Door } from "./state.ts";

/** Has the daemon listen as the state says. False if it does not run. */
async function sync(scope: Scope): Promise<boolean> {
  const daemon = await scope.load(Daemon);
  if (!(await daemon.status())) return false;
  await daemon.call("POST /api/remote");
  return true;
}

const factsOf = (door: Door): object => ({
  url: addressOf(door),
  port: door.port,
  transport: door.tunnel ? "tunnel" : "self-signed-tls",
  fingerprint: fingerprintOf(door),
});

/** White on black whatever the terminal's colours, since not every camera reads a code that is inverted. */
function printCode(link: string, scope: Scope): void {
  const terminal = scope.use(Terminal);
  const code = renderUnicodeCompact(link, { border: 2 });
  terminal.stdout.write(
    `${terminal.kindOf("stdout") === "terminal" ? code.replace(/.+/g, "\x1b[97;40m$&\x1b[0m") : code}\n`,
  );
}

export async function on(scope: Scope): Promise<void> {
  const [args, earlier] = [scope.use(Args), readState(scope).door];
  const asked = await doorOf(args, earlier);
  await (await scope.load(Daemon)).start();
  await changeState(scope, () => ({ door: asked }));
  await sync(scope).catch(async (error: unknown) => {
    await changeState(scope, () => ({ door: earlier }));
    await sync(scope).catch(() => {});
    throw error;
  });
  const { door = asked } = readState(scope);
  const { code, expiresAt } = await issueCode(scope);
  const link = `${addressOf(door)}/?token=${code}`;
  if (!args.has("json")) printCode(link, scope);
  const text = `Scan it with the phone, or open ${link}
It pairs one browser, within ${CODE_MINUTES} minutes. That browser can then run commands here, as you.

${transportOf(door)}

\`tenon remote off\` revokes every device.\n`;
  printReport(scope, { ...factsOf(door), link, expiresAt }, text);
}

export async function off(scope: Scope): Promise<void> {
  const [id] = scope.use(Args).positionals;
  await changeState(scope, ({ devices }) => {
    if (id === undefined) return { door: undefined, code: undefined, devices: [] };
    if (devices.some((device) => device.id === id)) return { devices: devices.filter((device) => device.id !== id) };
    throw new UsageError(`There is no device "${id}".`, {
      code: "unknown_device",
      remedy: "See `tenon remote status`.",
    });
  });
  if (id === undefined) await sync(scope);
  printReport(
    scope,
    {},
    id === undefined ? "Remote access is off, and every device is revoked.\n" : `Revoked ${id}.\n`,
  );
}

export async function status(scope: Scope): Promise<void> {
  const state = readState(scope);
  if (!state.door) return printReport(scope, { on: false, devices: [] }, "Remote access is off.\n");
  const listening = await sync(scope).catch((error: unknown) => scope.use(Host).warn(explain(error), error));
  const devices = state.devices.map(({ id, kind, pairedAt }) => ({ id, kind, pairedAt }));
  const table = columns(devices.map(({ id, kind, pairedAt }) => [id, kind, `paired ${localTime(pairedAt)}`]));
  const reach = listening ? `, at ${addressOf(state.door)}` : ", but nothing listens. Run `tenon remote on`.";
  const text = `Remote access is on${reach}\n\n${transportOf(state.door)}\n\n${table || "No device is paired.\n"}`;
  printReport(scope, { on: true, listening: listening === true, ...factsOf(state.door), devices }, text);
}
