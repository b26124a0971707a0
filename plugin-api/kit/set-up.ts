// For commands that ask their way through a set-up.
import { Terminal } from "../cli.ts";
import { UsageError } from "../errors.ts";
import { Host } from "../host.ts";
import type { Scope } from "../scope.ts";
import { YES_OR_NO, type Ui } from "../ui.ts";
import { lineUi } from "./line-ui.ts";
import { TerminalLines } from "./terminal-lines.ts";

/** Throws unless there is a terminal to ask at. `remedy` says what a script does instead. */
export function setUpUi(scope: Scope, remedy: string): Ui {
  const lines = new TerminalLines(scope.use(Terminal), scope.use(Host).env);
  if (!lines.isInteractive) throw new UsageError("The set-up needs a terminal.", { code: "not_interactive", remedy });
  return lineUi(lines);
}

export const confirm = async (ui: Ui, title: string, detail?: string): Promise<boolean> =>
  (await ui.select({ title, detail, options: YES_OR_NO })) === YES_OR_NO[0];
