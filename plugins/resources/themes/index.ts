import { definePlugin, Settings } from "tenon/plugin-api";
import { SlashCommands } from "tenon/plugin-api/slash";
import { Themes } from "tenon/plugin-api/themes";
import { Ui } from "tenon/plugin-api/ui";
import { ThemeChoice } from "./choice.ts";

export default definePlugin((ctx) => {
  const choice = new ThemeChoice(ctx);
  ctx.provide(Themes, choice);
  ctx.contribute(SlashCommands, "theme", {
    complete: async (typed) => (await choice.names()).filter((name) => name.startsWith(typed)),
    async run(typed, { scope, signal }) {
      const choices = typed ? [] : (await choice.names()).map((value) => ({ value, label: value }));
      const name =
        typed || (await scope.use(Ui).pick({ title: "Theme", choices, current: choice.name, signal }))?.value;
      if (!name) return undefined;
      await choice.use(name);
      await scope.use(Settings).save("user", "theme", () => name);
      return { view: { type: "text", tone: "muted", text: `The theme is now ${name}.` } };
    },
  });
});
