import { existsSync } from "node:fs";
import { join } from "node:path";
import { definePlugin, Host } from "tenon/plugin-api";
import { Knowledge, Memory } from "tenon/plugin-api/memory";
import { Storage, type Database } from "tenon/plugin-api/storage";
import { projectOf } from "./project.ts";

export default definePlugin((ctx) => {
  const file = join(ctx.use(Host).home, "memory.db");
  let opening: Promise<Database> | undefined;
  ctx.onDispose(async () => void (await opening?.catch(() => {}))?.close());

  function open(): Promise<Database> {
    opening ??= import("./migrations.ts").then(({ MIGRATIONS }) => ctx.use(Storage).open(file, MIGRATIONS));
    opening.catch(() => (opening = undefined));
    return opening;
  }
  const facts = async (): Promise<Memory> => (await import("./facts.ts")).factsIn(await open());
  const bases = async (): Promise<Knowledge> => (await import("./bases.ts")).basesIn(await open(), ctx);

  // Only a write creates the file, so those who use no memory pay for none.
  ctx.provide(Memory, {
    remember: async (root, ...args) => (await facts()).remember(projectOf(root), ...args),
    recall: async (root, ...args) => (existsSync(file) ? (await facts()).recall(projectOf(root), ...args) : []),
    list: async (root, ...args) => (existsSync(file) ? (await facts()).list(projectOf(root), ...args) : []),
    forget: async (root, ...args) => (existsSync(file) ? (await facts()).forget(projectOf(root), ...args) : undefined),
  });
  ctx.provide(Knowledge, {
    add: async (root, ...args) => (await bases()).add(projectOf(root), ...args),
    list: async (root, ...args) => (existsSync(file) ? (await bases()).list(projectOf(root), ...args) : []),
    search: async (root, ...args) => (existsSync(file) ? (await bases()).search(projectOf(root), ...args) : []),
    remove: async (root, ...args) => existsSync(file) && (await bases()).remove(projectOf(root), ...args),
  });
});
