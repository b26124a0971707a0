// The keys are those of the YAML files.

export type Intent = "create" | "fix" | "investigate";

export interface Step {
  readonly id: string;
  readonly kind: "inspect" | "setup" | "implement" | "verify" | "report";
  readonly instruction: string;
  readonly expected_paths?: readonly string[];
  readonly verify?: readonly string[];
  readonly expected_result?: "pass" | "fail";
  /** By default, the step before. */
  readonly depends_on?: readonly string[];
}

export interface Phase {
  readonly id: string;
  readonly prompt: string;
}

export interface Plan {
  readonly goal: string;
  readonly intent?: Intent;
  readonly profile?: string;
  readonly verify?: readonly string[];
  readonly hosts?: readonly string[];
  readonly steps?: readonly Step[];
  readonly phases?: readonly Phase[];
  /** The run that this plan continues, in its worktree and with its checks. */
  readonly recovers?: string;
}

export interface Workflow {
  readonly workflow: string;
  readonly goal?: string;
  readonly verify?: readonly string[];
  readonly entry: string;
  readonly nodes: Readonly<
    Record<string, { readonly plan?: string; readonly intent?: Intent; readonly profile?: string }>
  >;
  readonly routes?: readonly { readonly from: string; readonly on: "completed" | "failed"; readonly to: string }[];
}

export interface Problem {
  /** The keys that lead to the value. */
  readonly path: readonly (string | number)[];
  readonly message: string;
}
