import { definePlugin } from "tenon/plugin-api";
import { defineShellTool } from "tenon/plugin-api/kit/shell-tool";
import { Tools } from "tenon/plugin-api/tools";

/** PowerShell reports any failure as exit code 1, so a program's own code is passed on explicitly. */
const EXIT_WITH_STATUS = "if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }";

const powershell = defineShellTool({
  name: "powershell",
  description:
    "Run a PowerShell 7 command in the working directory and return its output. Each call is a new shell " +
    "with no input or terminal. Long output is cut and saved to a file.",
  defaultActive: false,
  argv: (command) => [
    "pwsh",
    "-NoLogo",
    "-NoProfile",
    "-NonInteractive",
    "-Command",
    `${command}\n${EXIT_WITH_STATUS}`,
  ],
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "powershell", powershell);
});
