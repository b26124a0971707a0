// A configured value is a literal, has `$NAME` or `${NAME}` in it, or is a `!command`.
import { Host, type Environment, type Scope } from "tenon/plugin-api";
import { ProviderError } from "tenon/plugin-api/providers";

/** Without braces a variable must be a whole word, so that a `$` inside a literal key stays as it is. */
const VARIABLE = /\$\{([A-Za-z_]\w*)\}|(?<!\S)\$([A-Za-z_]\w*)(?!\S)/g;

export const isCommand = (value: string): boolean => value.startsWith("!");

const variablesIn = (value: string): string[] =>
  [...value.matchAll(VARIABLE)].map(([, braced, bare]) => braced ?? bare ?? "");

/** The secrets behind a value that can be known without running anything. */
export function secretsIn(value: string, env: Environment): string[] {
  if (isCommand(value)) return [];
  const names = variablesIn(value);
  return names.length > 0 ? names.map((name) => env[name] ?? "") : [value];
}

/** `what` names the value in errors, which never show it. */
export async function resolveValue(value: string, what: string, scope: Scope, signal?: AbortSignal): Promise<string> {
  if (isCommand(value))
    return sendable(await (await import("./key-command.ts")).outputOf(value.slice(1), what, scope, signal), what);
  const expanded = value.replace(VARIABLE, (_, braced: string | undefined, bare: string) => {
    const name = braced ?? bare;
    const found = scope.use(Host).env[name]?.trim();
    if (found) return found;
    throw new ProviderError("account", `The variable ${name} is not set, and ${what} needs it.`, {
      remedy: `Set ${name}.`,
    });
  });
  return sendable(expanded, what);
}

/** Trims a value, and checks that it can go in a header. */
export function sendable(value: string, what: string): string {
  const trimmed = value.trim();
  if (/^[\t -~]*$/.test(trimmed)) return trimmed;
  throw new ProviderError("account", `There is a line break or a character outside ASCII in ${what}.`, {
    remedy: "It must be one line of plain text. Check what was copied or printed with it.",
  });
}
