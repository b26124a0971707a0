import { basename } from "node:path";
import { Schemas, UsageError, type Scope } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { MAX_NESTING } from "tenon/plugin-api/kit/limits";
import { readUserFile } from "tenon/plugin-api/kit/user-files";
import type { Colour } from "tenon/plugin-api/themes";
import { BUILT_IN, type ThemeMaker } from "./built-in.ts";
import schema from "./theme.schema.json" with { type: "json" };

interface ThemeJson {
  readonly name?: string;
  readonly appearance?: "dark" | "light";
  readonly vars?: Readonly<Record<string, Colour>>;
  readonly colors: Readonly<Record<string, Colour>>;
}

export interface ThemeFile {
  readonly name: string;
  readonly path: string;
  readonly make: ThemeMaker;
}

/** Roles that the file leaves out come from the built-in theme of its appearance. */
export async function readThemeFile(path: string, scope: Scope): Promise<ThemeFile> {
  const invalid = (problem: string): UsageError =>
    new UsageError(`${path} is not a valid theme: ${problem}.`, {
      code: "bad_theme",
      remedy: "docs/tui.md describes the format.",
    });
  const json = parseJsonc(readUserFile(path), path);
  const problems = (await scope.use(Schemas).validator(schema))(json, "the file");
  if (problems.length > 0) throw invalid(problems.join("; "));
  const { name = basename(path).replace(/\.json$/i, ""), appearance, vars = {}, colors } = json as ThemeJson;
  const { toHex } = await import("./colours.bundle.ts");

  function resolve(value: Colour, role: string, depth: number): Colour {
    if (typeof value === "number" || value === "") return value;
    const named = Object.hasOwn(vars, value) && depth < MAX_NESTING ? vars[value] : undefined;
    const colour = named === undefined ? toHex(value) : resolve(named, role, depth + 1);
    if (colour === undefined)
      throw invalid(`"${value}", for ${role}, is neither a colour nor a variable that leads to one`);
    return colour;
  }

  const own = Object.fromEntries(Object.entries(colors).map(([role, value]) => [role, resolve(value, role, 0)]));
  return {
    name: name.normalize().trim(),
    path,
    make: (background) => ({ ...BUILT_IN[appearance ?? "system"](background), ...own }),
  };
}
