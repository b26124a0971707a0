import { defineSetting } from "tenon/plugin-api";

export interface TuiOptions {
  readonly mode: "fullscreen" | "regular";
  readonly footer: boolean;
  readonly quietStartup: boolean;
  readonly showThinking: boolean;
  readonly mouse: boolean;
  readonly exitOutput: "transcript" | "resume-hint";
  readonly doubleEscape: string;
  readonly notify: boolean;
  readonly notifyAfterMs: number;
  readonly externalEditor?: string;
}

export const TuiSettings = defineSetting<TuiOptions>("tui");
