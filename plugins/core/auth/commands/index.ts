import type { Awaitable, Scope } from "tenon/plugin-api";
import type { CommandName } from "../index.ts";
import type { Keyring } from "../keyring.ts";
import { check, printApiKey, printBearerToken } from "./check.ts";
import { login } from "./login.ts";
import { clear, logout, remove, set } from "./manage.ts";
import { list, status } from "./reports.ts";

export const commands: Record<CommandName, (scope: Scope, keyring: Keyring) => Awaitable<number | void>> = {
  check,
  "print-api-key": printApiKey,
  "print-bearer-token": printBearerToken,
  set,
  list,
  status,
  remove,
  clear,
  login,
  logout,
};
