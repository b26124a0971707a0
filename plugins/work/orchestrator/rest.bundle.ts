export { showTasks } from "./browser.ts";
export { COMMANDS } from "./commands.ts";
export { offerHandoff } from "./handoff.ts";
export { graphOf, mentionPaused } from "./supervision.ts";
export { runTool } from "./tools.ts";
