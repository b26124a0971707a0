import { Host, Plugins, Settings, type Scope } from "tenon/plugin-api";
import { Catalog } from "tenon/plugin-api/catalog";
import { isLocal } from "tenon/plugin-api/kit/hosts";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { settingAt } from "tenon/plugin-api/kit/setting-schemas";
import { Sandbox } from "tenon/plugin-api/sandbox";
import { Workspace } from "tenon/plugin-api/workspace";
import type { Finding } from "./finding.ts";

const BROAD_RULE = /^(\*|bash|powershell|read|write|net|edit)(\((\*+|[~/]\/?\*\*)\))?$/i;

export function checkSettings(scope: Scope): Finding[] {
  const settings = scope.use(Settings);
  const valueOf = (path: string): unknown => settingAt(path, scope);
  const finding = (severity: Finding["severity"], path: string, effect: string): Finding => ({
    severity,
    check: "settings",
    problem: `${path} ${effect}.`,
    remedy: `Remove it from ${settings.sourceOf(path)}.`,
  });
  const broad = ((valueOf("permissions.allow") ?? []) as string[]).filter((rule) => BROAD_RULE.test(rule));
  return [
    valueOf("yolo") === true && finding("critical", "yolo", "turns off every question and the sandbox"),
    valueOf("defaultProjectTrust") === "always" &&
      finding("critical", "defaultProjectTrust", "lets any repository that you clone run code"),
    valueOf("permissions.assumeYes") === true &&
      finding("warning", "permissions.assumeYes", "opens the network and files outside the workspace"),
    broad.length > 0 &&
      finding("warning", "permissions.allow", `has rules that allow a whole class: ${broad.join(", ")}`),
  ].filter((found) => found !== false);
}

export function checkPlugins(scope: Scope): Finding[] {
  const lost = scope
    .use(Plugins)
    .all()
    .filter(({ manifest, state }) => manifest.safety && state !== "ready" && state !== "active");
  return lost.map(({ name, state, reason }) => ({
    severity: "warning",
    check: "plugins",
    problem: `The safety plugin ${name} is ${state} (${reason}).`,
    remedy: `Run \`tenon plugin enable ${name}\`, unless another plugin does its job.`,
  }));
}

export async function checkTransport(scope: Scope): Promise<Finding[]> {
  const providers = scope.has(Catalog) ? [...(await scope.load(Catalog)).providers(scope).values()] : [];
  const findings = providers
    .filter(
      ({ baseUrl = "" }) => /^http:/i.test(baseUrl) && URL.canParse(baseUrl) && !isLocal(new URL(baseUrl).hostname),
    )
    .map(({ id, baseUrl = "" }): Finding => ({
      severity: "critical",
      check: "transport",
      problem: `The provider ${id} gets your code and its key unencrypted, at ${new URL(baseUrl).origin}.`,
      remedy: "Use an https:// address.",
    }));
  if (scope.use(Host).env["NODE_TLS_REJECT_UNAUTHORIZED"] !== "0") return findings;
  const remedy = "Unset it, and name your certificate authority in NODE_EXTRA_CA_CERTS.";
  return [
    ...findings,
    {
      severity: "critical",
      check: "transport",
      problem: "NODE_TLS_REJECT_UNAUTHORIZED=0 accepts any certificate.",
      remedy,
    },
  ];
}

/** Without a sandbox tenon asks before commands, so this is no more than a warning. */
export async function checkSandbox(parent: Scope): Promise<Finding[]> {
  if (!parent.has(Sandbox)) return [];
  const scope = parent.child();
  const { cwd } = scope.use(Host);
  const root = projectRoot(cwd);
  scope.provide(Workspace, { cwd, root, roots: [root] });
  const status = await (await scope.load(Sandbox)).status(scope).finally(() => scope.dispose());
  return status.active
    ? []
    : [
        {
          severity: "warning",
          check: "sandbox",
          problem: `There is no sandbox here: ${status.reason}`,
          remedy: status.remedy,
        },
      ];
}
