import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";

export const FILE = "mcp.json";

export interface ConfigFile {
  readonly layer: "user" | "project";
  readonly path: string;
  readonly read: () => string;
}

/** Takes the text now: a project's trust was checked at the start, so what is written later must not count. */
export function configFiles(scope: Scope): ConfigFile[] {
  const { home, projectDir } = scope.use(Host);
  return (["user", "project"] as const).flatMap((layer) => {
    const directory = layer === "user" ? home : projectDir;
    const path = directory && join(directory, FILE);
    if (!path || !existsSync(path)) return [];
    try {
      const text = readFileSync(path, "utf8");
      return [{ layer, path, read: () => text }];
    } catch (cause) {
      const read = (): never => {
        throw new Error(`${path} cannot be read as a file.`, { cause });
      };
      return [{ layer, path, read }];
    }
  });
}
