import { defineSetting, Settings, type Scope } from "tenon/plugin-api";
import { capsInForce } from "tenon/plugin-api/kit/caps";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { columns, printReport } from "tenon/plugin-api/kit/report";
import { Models } from "tenon/plugin-api/models";
import { Daemon } from "tenon/plugin-api/serve";
import { channelStatuses } from "../status.ts";

const Permissions = defineSetting<{ readonly mode?: string } | undefined>("permissions");
const Yolo = defineSetting<boolean | undefined>("yolo");

const STARTERS = `
Prompts to start with:
  Give me a tour of this repository.
  Run the tests, and fix the first failure.
  What changed this week, and what looks risky?
`;

export async function recap(scope: Scope): Promise<void> {
  const settings = scope.use(Settings);
  const model = await (await scope.load(Models)).select(scope).then(fullName, () => null);
  const permissions = settings.get(Yolo) ? "yolo" : (settings.get(Permissions)?.mode ?? "auto");
  const caps = capsInForce(scope);
  const channels = (await channelStatuses(scope)).filter(({ state }) => state !== "off");
  const daemon = scope.has(Daemon) && (await (await scope.load(Daemon)).status()) !== undefined;
  const rows = [
    ["Model", model ?? "none is ready: `tenon onboard`"],
    ["Permissions", permissions],
    ["Budget", caps.map((cap) => cap.join(" ")).join(", ") || "no cap: `tenon onboard autonomy`"],
    [
      "Channels",
      channels.map(({ name, state, paired }) => `${name} (${state}${paired ? `, ${paired} paired` : ""})`).join(", ") ||
        "none: `tenon onboard channel`",
    ],
    ["Daemon", daemon ? "running" : "not running"],
  ];
  printReport(
    scope,
    { model, permissions, budget: Object.fromEntries(caps), channels, daemon },
    columns(rows) + STARTERS,
  );
}
