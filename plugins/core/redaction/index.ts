import { definePlugin } from "tenon/plugin-api";
import { UserInput } from "tenon/plugin-api/agent";
import { Redaction } from "tenon/plugin-api/redaction";
import { ToolGuard } from "tenon/plugin-api/tools";
import { MARKER, Secrets } from "./secrets.ts";

const MARKER_IN_CALL = {
  reason:
    `${MARKER} stands for a key that you are not shown, and this call could write it in place of the real one. ` +
    "Leave that line as it is: use edit on the text around it, or refer to the key by its variable.",
};

export default definePlugin((ctx) => {
  const secrets = new Secrets();
  ctx.provide(Redaction, secrets);
  ctx.on(UserInput, (blocks) =>
    blocks.map((block) => (block.type === "text" ? { ...block, text: secrets.redact(block.text) } : block)),
  );
  // Also when no secret is known: a resumed session may hold markers from an earlier run.
  ctx.on(ToolGuard, ({ effects, input }) =>
    effects.some(({ kind }) => kind !== "read" && kind !== "net") && JSON.stringify(input).includes(MARKER)
      ? MARKER_IN_CALL
      : undefined,
  );
});
