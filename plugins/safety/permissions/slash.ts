import { TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { Chat } from "tenon/plugin-api/chat";
import { KeptChoices } from "tenon/plugin-api/live";
import { PERMISSION_MODES, type PermissionMode } from "tenon/plugin-api/permissions";
import type { SlashCommand } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import { alwaysAllowed, changeAlways } from "./always.ts";
import { chosenPolicy, policyOf, sessionGrants, Switches, withdraw } from "./policy.ts";
import { LISTS } from "./rules.ts";

const NEXT: Record<PermissionMode, PermissionMode> = { auto: "ask", ask: "plan", plan: "auto", "dont-ask": "plan" };
const LOOSEST_FIRST: readonly PermissionMode[] = ["auto", "dont-ask", "ask", "plan"];

/** Opening another session must not quietly leave plan mode. */
const chosen = new WeakMap<Chat, PermissionMode>();

function switchesOf(scope: Scope): Switches {
  if (!scope.has(Switches)) scope.provide(Switches, {});
  return scope.use(Switches);
}

export function carryMode(scope: Scope): void {
  switchesOf(scope).mode = chosen.get(scope.use(Chat));
  showMode(scope);
}

/** A served chat closes when idle and at a restart. It must not come back in a looser mode. */
export function restoreMode(scope: Scope): void {
  const [chat, name] = [scope.use(Chat), scope.use(KeptChoices).get("mode")];
  const kept = LOOSEST_FIRST.slice(LOOSEST_FIRST.indexOf(chosenPolicy(scope).mode)).find((each) => each === name);
  if (kept && !chosen.has(chat)) chosen.set(chat, kept);
  switchesOf(scope).mode = chosen.get(chat);
}

function showMode(scope: Scope): void {
  if (!scope.has(Ui)) return;
  const { mode, yolo } = chosenPolicy(scope);
  const view: View =
    yolo && mode !== "plan"
      ? { type: "text", tone: "error", text: "yolo" }
      : { type: "text", tone: mode === "auto" ? "muted" : "accent", text: `${mode} mode` };
  scope.use(Ui).place("status", "mode", view);
}

export const mode: SlashCommand = {
  complete: (args) => [...PERMISSION_MODES.keys()].filter((name) => name.startsWith(args)),
  async run(args, { scope, signal }) {
    const { mode: current, yolo } = chosenPolicy(scope);
    if (!args && !scope.has(Ui)) return { view: current };
    const choices = [...PERMISSION_MODES].map(([value, detail]) => ({ value, label: value, detail }));
    const word =
      args.toLowerCase() || (await scope.use(Ui).pick({ title: "Permission mode", choices, current, signal }))?.value;
    if (word === undefined) return undefined;
    const next = yolo && current !== "plan" ? "plan" : NEXT[current];
    const wanted = word === "next" ? next : choices.find(({ value }) => value === word)?.value;
    if (!wanted)
      throw new UsageError(`There is no mode "${word}".`, {
        code: "bad_arguments",
        remedy: `Choose from ${[...PERMISSION_MODES.keys()].join(", ")}.`,
      });
    if (yolo && wanted === "ask")
      throw new UsageError("Under --yolo there are no questions.", {
        code: "bad_arguments",
        remedy: "Choose plan, or start without it.",
      });
    switchesOf(scope).mode = wanted;
    if (scope.has(Chat)) chosen.set(scope.use(Chat), wanted);
    if (scope.has(KeptChoices)) scope.use(KeptChoices).set("mode", wanted);
    showMode(scope);
    return undefined;
  },
};

export const ask: SlashCommand = {
  run(question, { scope }) {
    if (!question)
      throw new UsageError("/ask needs a question.", { code: "bad_arguments", remedy: "Write it after /ask." });
    const switches = switchesOf(scope);
    switches.readOnly = true;
    showMode(scope);
    const unsubscribe = scope.use(Session).subscribe(({ type }) => {
      if (type !== "agent_settled") return;
      unsubscribe();
      switches.readOnly = false;
      showMode(scope);
    });
    return { prompt: `${question}\n\n(For this question only: read what you need and answer. Change nothing.)` };
  },
};

function answeredRules(scope: Scope): string[] {
  const inForce = new Set(policyOf(scope).rules.allow.map(({ text }) => text));
  return [...new Set([...alwaysAllowed(scope), ...sessionGrants(scope)])].filter((rule) => inForce.has(rule));
}

export const permissions: SlashCommand = {
  complete: (args, scope) =>
    answeredRules(scope)
      .map((rule) => `revoke ${rule}`)
      .filter((line) => line.startsWith(args)),
  async run(args, { scope }) {
    const answered = answeredRules(scope);
    if (args)
      return { view: await revoke(args.replace(/^revoke\s+/, ""), args.startsWith("revoke ") ? answered : [], scope) };
    const { mode: current, rules, yolo } = policyOf(scope);
    const rows = LISTS.flatMap((list) =>
      rules[list].map(({ text }) => [
        list,
        text,
        list === "allow" && answered.includes(text) ? "your answer" : "settings or flags",
      ]),
    );
    const table: View =
      rows.length > 0 ? { type: "table", head: ["Effect", "Rule", "From"], rows } : "There are no rules.";
    const hint = answered.length > 0 ? ["/permissions revoke <rule> takes back an answer."] : [];
    return {
      view: { type: "group", title: `Mode: ${current}${yolo ? ", with --yolo" : ""}`, children: [table, ...hint] },
    };
  },
};

async function revoke(rule: string, answered: readonly string[], scope: Scope): Promise<View> {
  if (!answered.includes(rule)) {
    const remedy = "Write /permissions revoke <rule>. For a rule in the settings, run `tenon permissions revoke`.";
    throw new TenonError(`No answer of yours allows ${rule}.`, { code: "unknown_rule", remedy });
  }
  withdraw(scope, rule);
  await changeAlways(scope, [rule], []);
  return `${rule} is no longer allowed.`;
}
