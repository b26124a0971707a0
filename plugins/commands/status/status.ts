import { defineSetting, Host, Settings } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { fullName } from "tenon/plugin-api/kit/model-names";
import { addUsage, NO_USAGE } from "tenon/plugin-api/kit/usage";
import type { Usage } from "tenon/plugin-api/messages";
import { Permissions } from "tenon/plugin-api/permissions";
import { Sandbox } from "tenon/plugin-api/sandbox";
import type { Entry } from "tenon/plugin-api/sessions";
import type { View } from "tenon/plugin-api/views";
import { Workspace } from "tenon/plugin-api/workspace";

const Yolo = defineSetting<boolean | undefined>("yolo");

const count = (number: number): string => number.toLocaleString("en-US");

function usageIn(entry: Entry): Usage | undefined {
  if (entry.type === "message") return entry.message.role === "assistant" ? entry.message.usage : undefined;
  return "usage" in entry ? entry.usage : undefined;
}

async function safetyOf({ scope }: Session): Promise<string> {
  const chosen = scope.has(Permissions) ? (await scope.load(Permissions)).mode(scope) : undefined;
  if (scope.use(Settings).get(Yolo) && chosen !== "plan") return "yolo: no questions, and no sandbox";
  const mode = chosen ? `${chosen} mode` : "no permissions plugin";
  const sandbox = scope.has(Sandbox) ? await (await scope.load(Sandbox)).status(scope) : undefined;
  return `${mode}; ${sandbox?.active ? "commands are sandboxed" : `no sandbox. ${sandbox?.reason ?? ""}`}`;
}

/** Usage counts every branch, since all were paid for. */
export async function statusOf(session: Session): Promise<View> {
  const { model, log, scope, jobs, contextTokens } = session;
  const requests = log.tree().flatMap((entry) => usageIn(entry) ?? []);
  const { input, output, cacheRead, cacheWrite, cost } = requests.reduce(addUsage, NO_USAGE);
  const share = Math.round((contextTokens / model.contextWindow) * 100);
  const isPriced = cost.total > 0 || model.cost !== undefined;
  const rows = [
    ["Session", log.name ? `${log.name} (${log.id})` : log.id],
    ["State", [session.busy ? "working" : "idle", ...jobs].join("; ")],
    ["Directory", scope.use(Workspace).cwd],
    ["Model", fullName(model) + (model.reasoning ? `, thinking ${model.thinkingLevel}` : "")],
    ["Safety", await safetyOf(session)],
    ["Context", `${count(contextTokens)} of ${count(model.contextWindow)} tokens (${share}%)`],
    [
      "Tokens",
      `${count(input + cacheRead + cacheWrite)} in (${count(cacheRead)} from the cache), ${count(output)} out`,
    ],
    ["Requests", count(requests.length)],
    ["Cost", isPriced ? `$${cost.total.toFixed(4)}` : "unknown: this model has no prices"],
    ["Version", scope.use(Host).version],
  ];
  return { type: "table", rows };
}
