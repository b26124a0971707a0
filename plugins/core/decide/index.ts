import { definePlugin } from "tenon/plugin-api";
import { Decide } from "tenon/plugin-api/decide";
import { Decider } from "./decider.ts";

export default definePlugin((ctx) => {
  ctx.provide(Decide, new Decider());
});
