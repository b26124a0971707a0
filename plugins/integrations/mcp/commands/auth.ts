import { UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import { printable } from "tenon/plugin-api/kit/text";
import { TokenStore } from "../token-store.ts";
import { configOf, serverNamed, targetHere, wordsOf } from "./servers.ts";

export const SIGN_IN_SECONDS = 300;

export async function login(scope: Scope): Promise<void> {
  const { signal, stderr } = scope.use(Terminal);
  const configured = serverNamed(wordsOf(scope)[0] ?? "", await configOf(scope));
  const seconds = Number(scope.use(Args).string("timeout") ?? SIGN_IN_SECONDS);
  if (!(seconds > 0 && seconds <= 86_400))
    throw new UsageError("--timeout takes from 1 to 86400 seconds.", { code: "bad_flag" });
  const say = (text: string): void => void stderr.write(printable(`${text}\n`));
  await (await import("../client.bundle.ts")).signIn(targetHere(configured, scope), { scope, signal, say }, seconds);
  printReport(scope, { name: configured.name }, `Signed in to ${configured.name}.\n`);
}

/** It works for a server that has been removed, too. */
export async function logout(scope: Scope): Promise<void> {
  const [name = ""] = wordsOf(scope);
  const removed = await new TokenStore(name, scope).forget();
  if (!removed) serverNamed(name, await configOf(scope));
  printReport(scope, { name, removed }, removed ? `Signed out of ${name}.\n` : `There was no sign-in to ${name}.\n`);
}
