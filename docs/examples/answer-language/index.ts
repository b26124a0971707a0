import { definePlugin } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import { PromptSections } from "tenon/plugin-api/prompt";

export default definePlugin((ctx) => {
  ctx.contribute(PromptSections, "language", {
    text(scope) {
      const language = scope.use(Args).string("language");
      return language && `Answer in ${language}.`;
    },
  });
});
