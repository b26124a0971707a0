import { Host, type Scope } from "tenon/plugin-api";
import { findFile, readUserFile } from "tenon/plugin-api/kit/user-files";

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
    const path = directory && findFile(directory, FILE);
    if (!path) return [];
    try {
      const text = readUserFile(path);
      return [{ layer, path, read: () => text }];
    } catch (error) {
      const read = (): never => {
        throw error;
      };
      return [{ layer, path, read }];
    }
  });
}
