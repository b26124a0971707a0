import type { Environment, Plugin, SettingValues, Undo } from "tenon/plugin-api";
import type { Input, RunResult, Session } from "tenon/plugin-api/agent";
import type { SessionEvent } from "tenon/plugin-api/events";
import type { ModelChoice } from "tenon/plugin-api/models";
import type { SessionTarget } from "tenon/plugin-api/sessions";
import type { Tool } from "tenon/plugin-api/tools";
import type { Ui } from "tenon/plugin-api/ui";

export interface AgentOptions {
  /** Defaults to the process's directory. */
  readonly cwd?: string;
  /** The whole environment: keys, `TENON_HOME`, and what commands get. Defaults to a copy of the process's. */
  readonly env?: Environment;
  /** A name as `--model` takes it, or what the model flags say. Defaults to the settings. */
  readonly model?: string | ModelChoice;
  /** Defaults to what `args` ask for, or else a new, stored session. */
  readonly session?: SessionTarget;
  /** Flags, as on the command line. */
  readonly args?: readonly string[];
  /** Overrides for the session. */
  readonly settings?: SettingValues;
  readonly tools?: Readonly<Record<string, Tool>>;
  /** Sources as `-e` takes them, or functions, which get a scope around the session. */
  readonly plugins?: readonly (string | Plugin)[];
  /** Answers questions, approvals among them. Without it, what needs approval is refused. */
  readonly ui?: Partial<Ui>;
  readonly onWarning?: (text: string) => void;
}

export interface Answer extends Omit<RunResult, "error"> {
  readonly text: string;
}

export interface EmbeddedAgent extends AsyncDisposable {
  /** For steering, the model, the log and every service. */
  readonly session: Session;
  /** Resolves when the run and its background jobs have ended. Rejects if the run fails. */
  prompt(input: Input, options?: { readonly signal?: AbortSignal }): Promise<Answer>;
  subscribe(listener: (event: SessionEvent) => void): Undo;
  /** Ends the run, its commands and the plugins. */
  close(): Promise<void>;
}
