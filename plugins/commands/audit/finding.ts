export interface Finding {
  readonly severity: "critical" | "warning";
  readonly check: string;
  readonly problem: string;
  readonly remedy: string;
  /** What `--fix` does about it. */
  readonly fix?: () => void;
}
