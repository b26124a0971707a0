import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Host } from "../host.ts";
import { projectRoot } from "./paths.ts";
import { dataDirectory } from "./plugin-paths.ts";

/** A file name that stands for a directory. */
export const pathKey = (path: string): string => createHash("sha256").update(path).digest("hex").slice(0, 16);

/** Where a plugin keeps its files about the project that tenon was started in. */
export const projectData = ({ home, cwd }: Host, pluginId: string): string =>
  join(dataDirectory(home, pluginId), pathKey(projectRoot(cwd)));
