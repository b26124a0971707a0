import { defineService, defineSetting, Host, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { nearest } from "tenon/plugin-api/kit/suggest";
import { ReadOnlyReasons, type PermissionMode } from "tenon/plugin-api/permissions";
import { Thread } from "tenon/plugin-api/threads";
import { Tools } from "tenon/plugin-api/tools";
import { Workspace } from "tenon/plugin-api/workspace";
import { alwaysAllowed } from "./always.ts";
import type { Policy } from "./concern.ts";
import { CLASSES, LISTS, parseRule, UNSTATED, type Rule, speaksOf } from "./rules.ts";

interface Configured extends Readonly<Record<(typeof LISTS)[number], readonly string[]>> {
  readonly mode: PermissionMode;
  readonly assumeYes: boolean;
}

const Yolo = defineSetting<boolean | undefined>("yolo");
export const PermissionSettings = defineSetting<Configured>("permissions");

/** What `/mode` and `/ask` have set. A session's scope provides it, so that the sessions under it obey too. */
export interface Switches {
  mode?: PermissionMode;
  /** Holds until the run ends. */
  readOnly?: boolean;
}

export const Switches = defineService<Switches>("permissionSwitches");

const configured = new WeakMap<Settings, Policy>();
const granted = new WeakMap<Workspace, Rule[]>();

/** Stands for a session and its threads, which share the user's answers. */
export const familyOf = (scope: Scope): Workspace =>
  scope.has(Thread) ? familyOf(scope.use(Thread).parent.scope) : scope.use(Workspace);

/** A slip in a name would quietly turn a deny rule off. A rule may still be for a tool that this run lacks. */
export function checkedRule(text: string, scope: Scope): Rule {
  const rule = parseRule(text);
  const known = [...CLASSES, ...scope.list(Tools).keys()];
  const suffix = rule.name.endsWith(UNSTATED) ? UNSTATED : "";
  if (known.some((name) => speaksOf(rule, name + suffix))) return rule;
  // A server's tools are known only once it has answered, so its own plugin checks these.
  if (rule.name.startsWith("mcp__")) return rule;
  const problem = `The permission rule ${JSON.stringify(text)} names no tool of this run.`;
  const meant = rule.name.includes("*") ? undefined : nearest(rule.name, known);
  if (meant) throw new UsageError(problem, { code: "bad_rule", remedy: `Did you mean ${meant}?` });
  scope.use(Host).warn(problem);
  return rule;
}

/** The settings, and what the user has allowed for this session. Throws for a malformed rule. */
export function chosenPolicy(scope: Scope): Policy {
  const settings = scope.use(Settings);
  let policy = configured.get(settings);
  if (!policy) {
    const { mode, assumeYes, ...lists } = settings.get(PermissionSettings);
    const [deny = [], ask = [], allow = []] = LISTS.map((list) => lists[list].map((text) => checkedRule(text, scope)));
    allow.push(...alwaysAllowed(scope).map(parseRule));
    policy = { mode, assumeYes, yolo: settings.get(Yolo) === true, rules: { deny, ask, allow } };
    configured.set(settings, policy);
  }
  if (scope.has(Switches)) {
    const { mode = policy.mode, readOnly } = scope.use(Switches);
    // Whoever switches to ask wants questions, whatever the command line said.
    const asks = scope.use(Switches).mode === "ask" && { assumeYes: false };
    policy = { ...policy, ...asks, mode: readOnly ? "plan" : mode };
  }
  const grants = scope.has(Workspace) && granted.get(familyOf(scope));
  return grants ? { ...policy, rules: { ...policy.rules, allow: [...policy.rules.allow, ...grants] } } : policy;
}

/** What is in force: a read-only role overrules the user's mode, without changing it. */
export const policyOf = (scope: Scope): Policy =>
  scope.list(ReadOnlyReasons).size > 0 ? { ...chosenPolicy(scope), mode: "plan" } : chosenPolicy(scope);

export const sessionGrants = (scope: Scope): string[] => granted.get(familyOf(scope))?.map(({ text }) => text) ?? [];

/** Takes an allow rule that an answer added out of force. */
export function withdraw(scope: Scope, rule: string): void {
  const [settings, workspace] = [scope.use(Settings), familyOf(scope)];
  const without = (rules: readonly Rule[] = []): Rule[] => rules.filter(({ text }) => text !== rule);
  granted.set(workspace, without(granted.get(workspace)));
  const policy = configured.get(settings);
  if (policy) configured.set(settings, { ...policy, rules: { ...policy.rules, allow: without(policy.rules.allow) } });
}

export function grantForSession(scope: Scope, rules: readonly string[]): void {
  const workspace = familyOf(scope);
  granted.set(workspace, [...(granted.get(workspace) ?? []), ...rules.map(parseRule)]);
}
