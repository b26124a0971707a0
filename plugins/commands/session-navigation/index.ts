import { definePlugin } from "tenon/plugin-api";
import { SlashCommands } from "tenon/plugin-api/slash";
import { rewindCommand } from "./rewind.ts";
import { branch, fork, rename, resume, search } from "./switching.ts";
import { tree } from "./tree.ts";

export default definePlugin((ctx) => {
  for (const [name, run] of Object.entries({ resume, rename, fork, branch, search, tree }))
    ctx.contribute(SlashCommands, name, { run });
  ctx.contribute(SlashCommands, "rewind", rewindCommand());
});
