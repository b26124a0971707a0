import { definePlugin, defineSetting, Settings } from "tenon/plugin-api";
import { ToolGuard } from "tenon/plugin-api/tools";

const Endings = defineSetting<string[]>("protectedEndings");

export default definePlugin((ctx) => {
  ctx.on(ToolGuard, ({ effects }, scope) => {
    const endings = scope.use(Settings).get(Endings);
    const paths = effects.flatMap((effect) => (effect.kind === "write" ? effect.path : []));
    const path = paths.find((written) => endings.some((ending) => written.endsWith(ending)));
    return path === undefined ? undefined : { reason: `${path} is generated.` };
  });
});
