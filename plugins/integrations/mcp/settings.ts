import { defineSetting } from "tenon/plugin-api";

export const McpSettings = defineSetting<{ readonly enabled: boolean; readonly startWaitMs: number }>("mcp");
