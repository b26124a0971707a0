import { fitsPieces } from "tenon/plugin-api/kit/name-patterns";
import type { Access } from "tenon/plugin-api/sandbox";
import type { NetEffect, Reach } from "tenon/plugin-api/tools";
import { ruledOut, type Concern, type Situation } from "./concern.ts";
import { judgeByRules } from "./judge-path.ts";
import { REGISTRIES } from "./presets.ts";
import { covers, isBare, rulesFor, UNSTATED, type Rule, speaksOf } from "./rules.ts";

/** Deny and ask rules that name the tool as a whole. The classes are judged with their effects. */
export function judgeTool({ tool, policy }: Situation): Concern[] {
  const concern = ruledOut(policy.rules, `use the tool ${tool}`, (rules) => rulesFor(rules, tool).find(isBare));
  return concern ? [concern] : [];
}

export function judgeUnknown({ tool, policy: { mode, rules } }: Situation): Concern[] {
  const action = "do things that its tool does not state";
  const narrow = tool + UNSTATED;
  const find = (list: readonly Rule[]): Rule[] =>
    list.filter((rule) => speaksOf(rule, rule.name.endsWith(UNSTATED) ? narrow : tool));
  const [limit] = find(rules.deny);
  if (limit) return [{ level: isBare(limit) ? "denied" : "unchecked", action, because: limit.text }];
  if (find(rules.ask).length === 0 && find(rules.allow).some(isBare)) return [];
  // In another run a plain name may be a built-in tool's, and `read` or `merge` is a class as well.
  const grant = tool.includes("__") ? tool : narrow;
  return [{ level: mode === "plan" ? "sensitive" : "ordinary", action, grant }];
}

export function judgeMerge({ policy: { mode, rules } }: Situation): Concern[] {
  const action = "push branches to the remote, and merge pull requests there";
  const find = (list: readonly Rule[]): Rule | undefined => rulesFor(list, "merge")[0];
  const ruled = ruledOut(rules, action, find);
  if (ruled?.level === "denied") return [ruled];
  if (mode === "plan") return [{ level: "planning", action }];
  // A wildcard that was written for tools does not grant it.
  const isAllowed = !ruled && rules.allow.some(({ name }) => name === "merge");
  return isAllowed ? [] : [{ level: "sensitive", action, grant: "merge" }];
}

function judgeNetwork(
  subject: string,
  action: string,
  granted: string,
  { tool, policy }: Situation,
  reach?: Reach,
): Concern[] {
  const find = (rules: readonly Rule[], ...names: string[]): Rule | undefined =>
    rulesFor(rules, ...names).find((rule) => covers(rule, subject));
  const ruled = ruledOut(policy.rules, action, (rules) => find(rules, "net", tool));
  if (ruled) return [ruled];
  const namesHost = ({ patterns }: Rule): boolean => patterns.some(({ pieces }) => !fitsPieces(pieces, ""));
  const allow = reach ? policy.rules.allow.filter(namesHost) : policy.rules.allow;
  // Allowing a shell does not open the network to its commands.
  if (find(allow, "net", ...(SHELLS.includes(tool) ? [] : [tool]))) return [];
  const level = reach === "link-local" ? "sensitive" : "ordinary";
  return [{ level, action, grant: /^[\w.:-]+$/.test(granted) ? `net(${granted})` : undefined }];
}

const SHELLS = ["bash", "powershell"];

const PLACES: Readonly<Record<Reach, string>> = {
  loopback: "on this machine",
  private: "on a private network",
  "link-local": "a link-local address",
};

export function judgeHost({ host: typed, reach, via }: NetEffect, situation: Situation): Concern[] {
  const host = typed.toLowerCase().replace(/^\[|\]$|\.$/g, "");
  const [preset, hosts] = [...REGISTRIES].find(([, members]) => members.includes(host)) ?? [];
  const place = `${reach ? `, ${PLACES[reach]}` : ""}${via ? `, where ${via} leads` : ""}`;
  const action = `contact ${host}${place}${hosts ? `, of the ${preset} registry (${hosts.join(", ")})` : ""}`;
  // A rule for a host that is named like a preset would mean the preset.
  return judgeNetwork(host, action, preset ?? (REGISTRIES.has(host) ? "" : host), situation, reach);
}

/** `paths` must be real. No rule and no `--yes` widens the sandbox. */
export function judgeAccess({ paths = [], ports = [], unsandboxed }: Access, situation: Situation): Concern[] {
  const sensitive = (action: string): Concern => ({ level: "sensitive", action });
  return [
    ...(unsandboxed ? [sensitive("run without the sandbox")] : []),
    ...paths.flatMap((path) => [
      ...[judgeByRules({ kind: "write", path }, situation)].filter((concern) => !!concern),
      sensitive(`read and write ${path} from the sandbox`),
    ]),
    ...ports.flatMap((port) =>
      judgeNetwork(`localhost:${port}`, `offer port ${port} on this machine`, `localhost:${port}`, situation),
    ),
  ];
}
