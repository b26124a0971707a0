import { definePlugin } from "tenon/plugin-api";
import { Storage } from "tenon/plugin-api/storage";
import { openDatabase } from "./database.ts";
import { tryLock } from "./lock.ts";

export default definePlugin((ctx) => {
  ctx.provide(Storage, { open: openDatabase, tryLock });
});
