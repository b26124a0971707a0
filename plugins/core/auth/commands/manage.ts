// The commands that store and remove credentials.
import { createInterface } from "node:readline";
import { addAbortSignal } from "node:stream";
import { TenonError, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { printReport } from "tenon/plugin-api/kit/report";
import type { Keyring } from "../keyring.ts";
import { isCommand, sendable } from "../values.ts";
import { destination, wordsOf } from "./arguments.ts";

const MAX_KEY_LENGTH = 64 * 1024;

export async function set(scope: Scope, keyring: Keyring): Promise<void> {
  const { provider, origin } = destination(scope);
  // Nobody should type a key only to hear that the file is damaged.
  keyring.store.read();
  const terminal = scope.use(Terminal);
  const isTyped = terminal.kindOf("stdin") === "terminal";
  const given =
    wordsOf(scope)[1] ?? (await (isTyped ? askHidden(`Key for ${provider.id}: `, terminal) : readPiped(terminal)));
  await storeKey(provider.id, origin, given, keyring);
  printReport(
    scope,
    { provider: provider.id, origin },
    `Stored the key for ${provider.id}. It is sent only to ${origin}.\n`,
  );
}

export async function storeKey(id: string, origin: string, given: string, keyring: Keyring): Promise<void> {
  const key = given.trim();
  if (key === "" || key.length > MAX_KEY_LENGTH) {
    throw new UsageError(key ? "That is more than 64 KB, too long for a key." : "No key was given.", {
      code: "bad_arguments",
      remedy: "Type the key at the prompt, or pipe it in.",
    });
  }
  if (!isCommand(key)) sendable(key, "the key");
  await keyring.store.update((entries) => entries.set(id, { type: "api_key", origin, key }));
}

/** With no output stream, readline edits the line in raw mode and echoes nothing. */
function askHidden(question: string, { stdin, stderr, signal }: Terminal): Promise<string> {
  const lines = createInterface({ input: stdin, terminal: true, signal });
  stderr.write(question);
  return new Promise<string>((resolve) => lines.once("line", resolve).once("close", () => resolve(""))).finally(() => {
    lines.close();
    stderr.write("\n");
  });
}

async function readPiped({ stdin, signal }: Terminal): Promise<string> {
  let text = "";
  for await (const chunk of addAbortSignal(signal, stdin).setEncoding("utf8")) {
    text += chunk;
    if (text.length > 2 * MAX_KEY_LENGTH) break;
  }
  return text;
}

/** Takes any stored id, since its provider may be gone from models.json. */
async function forget(scope: Scope, { store }: Keyring, isSignInOnly: boolean): Promise<void> {
  const [typed = ""] = wordsOf(scope);
  const id = store.read().has(typed) ? typed : typed.toLowerCase();
  await store.update((entries) => {
    const type = entries.get(id)?.type;
    if (type === undefined || (isSignInOnly && type !== "oauth")) {
      throw new TenonError(`No ${isSignInOnly ? "sign-in" : "credential"} is stored for ${id}.`, {
        code: "missing_key",
        remedy: type ? `To remove its key, run \`tenon auth remove ${id}\`.` : "See `tenon auth status`.",
      });
    }
    entries.delete(id);
  });
  printReport(scope, { removed: [id] }, `Removed the credential for ${id}. The provider has not revoked it.\n`);
}

export const remove = (scope: Scope, keyring: Keyring): Promise<void> => forget(scope, keyring, false);

export const logout = (scope: Scope, keyring: Keyring): Promise<void> => forget(scope, keyring, true);

export async function clear(scope: Scope, { store }: Keyring): Promise<void> {
  if (!scope.use(Args).has("force")) {
    const remedy = "Add --force to go ahead.";
    throw new UsageError(`This removes every credential in ${store.file}.`, { code: "bad_flag", remedy });
  }
  const removed: string[] = [];
  await store.update((entries) => {
    removed.push(...entries.keys());
    entries.clear();
  });
  printReport(scope, { removed }, removed.length > 0 ? `Removed: ${removed.join(", ")}.\n` : "Nothing was stored.\n");
}
