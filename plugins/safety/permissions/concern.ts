import type { PermissionMode } from "tenon/plugin-api/permissions";
import type { Anchors } from "./globs.ts";
import type { Rule, Rules } from "./rules.ts";

export interface Policy {
  readonly mode: PermissionMode;
  readonly assumeYes: boolean;
  readonly yolo: boolean;
  readonly rules: Rules;
}

/** All are real paths. */
export interface Places extends Anchors {
  readonly cwd: string;
  /** `TENON_HOME`. */
  readonly state: string;
  /** Holds the session's own command output, which results tell the model to read. */
  readonly outputDir: string | undefined;
  /** What git or tenon will later run or obey, beyond the paths that are protected by their names. */
  protectedPaths(): readonly string[];
  /** What plugins have opened for reading, such as skills. */
  readablePaths(): readonly string[];
}

/** What a verdict depends on, besides the effect. */
export interface Situation {
  readonly tool: string;
  readonly policy: Policy;
  readonly places: Places;
}

/** One reason not to run a call straight away. */
export interface Concern {
  /**
   * - `denied`: a deny rule matches. `planning`: plan mode forbids it. Nobody is asked about these.
   * - `unchecked`: a deny rule might match. Only a person can allow it, under `--yolo` too.
   * - `sensitive`: `--yes` does not answer it. `ruled`: an ask rule matches. `ordinary`: the mode asks.
   */
  readonly level: "denied" | "planning" | "unchecked" | "sensitive" | "ruled" | "ordinary";
  /** Completes "It would ...". */
  readonly action: string;
  /** The deny or ask rule that raised it. */
  readonly because?: string;
  /** The narrow rule that would allow it, if one can. */
  readonly grant?: string | undefined;
}

/** The concern that the first matching deny rule raises, or else the first ask rule. */
export function ruledOut(
  { deny, ask }: Rules,
  action: string,
  find: (rules: readonly Rule[]) => Rule | undefined,
): Concern | undefined {
  const denying = find(deny);
  if (denying) return { level: "denied", action, because: denying.text };
  const asking = find(ask);
  return asking && { level: "ruled", action, because: asking.text };
}

/** The concerns that `--yes` and `--yolo` leave. */
export function unanswered(concerns: readonly Concern[], { mode, assumeYes, yolo }: Policy): Concern[] {
  return concerns.filter(({ level }) => {
    if (level === "ordinary" || level === "ruled") return !yolo && !(assumeYes && mode !== "dont-ask");
    return level !== "sensitive" || !yolo;
  });
}
