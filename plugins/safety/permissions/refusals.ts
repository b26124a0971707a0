import type { Refusal } from "tenon/plugin-api";
import { oneLine } from "tenon/plugin-api/kit/text";
import type { Concern, Policy } from "./concern.ts";

export const actionsOf = (concerns: readonly Concern[]): string[] => [...new Set(concerns.map(({ action }) => action))];

/** The rules that would allow all of them, if rules can. */
export function grantsOf(concerns: readonly Concern[]): string[] | undefined {
  const grants = concerns.flatMap(({ grant }) => grant ?? []);
  return grants.length === concerns.length ? [...new Set(grants)] : undefined;
}

const summary = (concerns: readonly Concern[]): string => oneLine(actionsOf(concerns).join(", and "), 300);

export function denialOf(concerns: readonly Concern[]): Refusal | undefined {
  const denied = concerns.find(({ level }) => level === "denied");
  return (
    denied && {
      reason: `The deny rule ${denied.because} forbids a call that would ${summary([denied])}`,
      remedy: "`tenon permissions list` shows where the rule is set.",
    }
  );
}

/** The refusal for concerns that no answer can lift. */
export function finalRefusal(concerns: readonly Concern[]): Refusal | undefined {
  const planning = concerns.filter(({ level }) => level === "planning");
  if (planning.length === 0) return denialOf(concerns);
  const reason = `Plan mode allows only reading, and this call would ${summary(planning)}`;
  return denialOf(concerns) ?? { reason, remedy: "Choose another --permission-mode, or /mode." };
}

function remedyFor(concerns: readonly Concern[], { mode }: Policy): string {
  const unchecked = concerns.find(({ level }) => level === "unchecked");
  if (unchecked) return `Only a person can allow it while the deny rule ${unchecked.because} is set.`;
  const rules = grantsOf(concerns)?.map((rule) => `--allow '${rule.replaceAll("'", `'\\''`)}'`);
  const isSensitive = concerns.some(({ level }) => level === "sensitive");
  const flag = isSensitive ? "--yolo" : mode === "dont-ask" ? "--permission-mode auto --yes" : "--yes";
  return `Pass ${rules && rules.length <= 5 ? `${rules.join(" ")} or ` : ""}${flag} to allow it.`;
}

/** The refusal when no question can be put. */
export function unaskedRefusal(concerns: readonly Concern[], policy: Policy): Refusal {
  const who = policy.mode === "dont-ask" ? "In dont-ask mode nobody is asked" : "Nobody is here";
  return { reason: `${who} to approve a call that would ${summary(concerns)}`, remedy: remedyFor(concerns, policy) };
}
