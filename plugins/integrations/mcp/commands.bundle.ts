import type { Run } from "tenon/plugin-api/cli";
import { login, logout } from "./commands/auth.ts";
import { add, addJson, remove } from "./commands/edit.ts";
import { importServers } from "./commands/import.ts";
import { doctor, get, list } from "./commands/reports.ts";

export { diagnose } from "./commands/reports.ts";
export { completions, manage } from "./commands/manage.ts";

export const commands = {
  add,
  "add-json": addJson,
  remove,
  import: importServers,
  list,
  get,
  doctor,
  login,
  logout,
} satisfies Record<string, Run>;
