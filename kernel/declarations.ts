import type { Manifest } from "tenon/plugin-api";
import type { Token } from "./layer.ts";

/** The entries that a manifest declares at a point, with their data. */
export function declaredEntries(manifest: Manifest, point: string): [string, object][] {
  const entries = manifest.contributes?.[point] ?? [];
  return Array.isArray(entries) ? entries.map((name: string) => [name, {}]) : Object.entries(entries);
}

/**
 * The manifest key that should list a registration but does not. Lazy activation trusts manifests,
 * so an undeclared registration would exist in some runs and not in others.
 */
export function missingDeclaration(manifest: Manifest, token: Token, entry?: string): string | undefined {
  if (manifest.eager) return undefined;
  if (token.kind === "point") {
    const declared = declaredEntries(manifest, token.name).some(([name]) => name === entry);
    return declared ? undefined : `contributes.${token.name}`;
  }
  const key = token.kind === "service" ? "provides" : "hooks";
  return manifest[key]?.includes(token.name) ? undefined : key;
}
