import { definePlugin, defineSetting, Host, Settings } from "tenon/plugin-api";
import { DoctorChecks } from "tenon/plugin-api/doctor";
import { findProgram } from "tenon/plugin-api/kit/find-program";
import { defineShellTool } from "tenon/plugin-api/kit/shell-tool";
import { Tools } from "tenon/plugin-api/tools";
import { commandCard } from "tenon/plugin-api/kit/cards";
import { ToolRenderers } from "tenon/plugin-api/views";

const ShellPath = defineSetting<string>("shellPath");
const CommandPrefix = defineSetting<string | undefined>("shellCommandPrefix");

const bash = defineShellTool({
  name: "bash",
  description:
    "Run a bash command in the working directory and return its stdout and stderr. Each call is a new shell " +
    "with no input or terminal. Long output is cut and saved to a file. Start a server that never ends with " +
    "`cmd >log 2>&1 &`; it runs until the session closes.",
  defaultActive: true,
  argv(command, scope) {
    const settings = scope.use(Settings);
    const prefix = settings.get(CommandPrefix);
    return [settings.get(ShellPath), "-c", "--", prefix ? `${prefix}\n${command}` : command];
  },
});

export default definePlugin((ctx) => {
  ctx.contribute(Tools, "bash", bash);
  ctx.contribute(ToolRenderers, "bash", commandCard);
  ctx.contribute(DoctorChecks, "shell", ({ scope }) => {
    const wanted = scope.use(Settings).get(ShellPath);
    const found = findProgram(wanted, scope.use(Host).env);
    return [
      found
        ? { status: "ok", text: found }
        : { status: "fail", text: `There is no ${wanted}`, fix: "Install bash, or set shellPath." },
    ];
  });
});
