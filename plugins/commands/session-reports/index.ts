import { definePlugin } from "tenon/plugin-api";
import { Commands } from "tenon/plugin-api/cli";
import { list, remove, search, show } from "./commands.ts";

export default definePlugin((ctx) => {
  ctx.contribute(Commands, "sessions list", { run: list });
  ctx.contribute(Commands, "sessions show", { run: show });
  ctx.contribute(Commands, "sessions search", { run: search });
  ctx.contribute(Commands, "sessions delete", { run: remove });
});
