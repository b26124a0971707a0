import type { Scope } from "tenon/plugin-api";
import { App } from "./app.ts";

export { copy, listKeys } from "./commands.ts";

export const run = (scope: Scope): Promise<void> => new App(scope).run();
