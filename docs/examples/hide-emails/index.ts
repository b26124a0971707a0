import { definePlugin } from "tenon/plugin-api";
import { ToolResult } from "tenon/plugin-api/tools";

export default definePlugin((ctx) => {
  ctx.on(ToolResult, ({ call, output }) => ({
    call,
    output: { ...output, text: output.text.replace(/[\w.+-]{1,64}@[\w-]+(\.[\w-]+)+/g, "[email]") },
  }));
});
