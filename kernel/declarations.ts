import { TenonError, type Manifest } from "tenon/plugin-api";
import type { Token } from "./layer.ts";

/** The entries that a manifest declares at a point, with their data. */
export function declaredEntries(manifest: Manifest, point: string): [string, object][] {
  const entries = manifest.contributes?.[point] ?? [];
  return Array.isArray(entries) ? entries.map((name: string) => [name, {}]) : Object.entries(entries);
}

export function declares(manifest: Manifest, point: string, name: string): boolean {
  const entries = manifest.contributes?.[point] ?? [];
  return Array.isArray(entries) ? entries.includes(name) : Object.hasOwn(entries, name);
}

/**
 * The manifest key that should list a registration but does not. Lazy activation trusts manifests,
 * so an undeclared registration would exist in some runs and not in others.
 */
export function missingDeclaration(manifest: Manifest, token: Token, entry?: string): string | undefined {
  if (manifest.eager) return undefined;
  if (token.kind === "point")
    return declares(manifest, token.name, entry ?? "") ? undefined : `contributes.${token.name}`;
  const key = token.kind === "service" ? "provides" : "hooks";
  return manifest[key]?.includes(token.name) ? undefined : key;
}

const KINDS = { service: ["service"], point: ["point"], hook: ["notify", "transform", "guard"] };

/** Plugins are not type-checked when they load, and a guard set on a name in place of its token would never fire. */
export function checkToken(token: Token | undefined, wanted: keyof typeof KINDS): void {
  if (token && KINDS[wanted].includes(token.kind)) return;
  throw new TenonError(`It passes ${JSON.stringify(token)} where the token of a ${wanted} belongs.`, {
    code: "bad_token",
    remedy: "Import the token from tenon/plugin-api. tenon's docs/plugins.md lists them.",
  });
}
