import { definePlugin } from "tenon/plugin-api";
import { defineShellTool } from "tenon/plugin-api/kit/shell-tool";
import { Tools } from "tenon/plugin-api/tools";
import { commandCard } from "tenon/plugin-api/kit/cards";
import { ToolRenderers } from "tenon/plugin-api/views";

/**
 * Wraps a command for three reasons. It is parsed alone first, so that an unfinished one cannot take in the
 * line added to it. Tables are printed late and `exit` would drop them, so the printer is ended in a `clean`
 * block; under `try`, errors that PowerShell goes on from would stop the command.
 * And PowerShell reports any failure as exit code 1, so a program's own code is passed on.
 */
function scriptFor(command: string): string {
  return `$tenonCommand = '${command.replace(/['\u2018-\u201b]/g, "$&$&")}'
try { $null = [scriptblock]::Create($tenonCommand) } catch { $_.Exception.InnerException.Message; exit 1 }
$tenonOk = $true
$tenonBlock = [scriptblock]::Create($tenonCommand + "\`n\`n" + '$tenonOk = $?')
$tenonPrinter = { Out-Default }.GetSteppablePipeline()
$tenonPrinter.Begin($true)
. { end { . $tenonBlock | ForEach-Object { $tenonPrinter.Process($_) } } clean { $tenonPrinter.End() } }
if (-not $tenonOk) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }`;
}

const powershell = defineShellTool({
  name: "powershell",
  description:
    "Run a PowerShell 7 command in the working directory and return its output. Each call is a new shell " +
    "with no input or terminal. Long output is cut and saved to a file.",
  defaultActive: false,
  argv: (command) => ["pwsh", "-NoLogo", "-NoProfile", "-NonInteractive", "-Command", scriptFor(command)],
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "powershell", powershell);
  ctx.contribute(ToolRenderers, "powershell", commandCard);
});
