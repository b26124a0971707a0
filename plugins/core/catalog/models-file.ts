import { UsageError, type Schemas } from "tenon/plugin-api";
import { parseJsonc } from "tenon/plugin-api/kit/jsonc";
import { findFile, readUserFile } from "tenon/plugin-api/kit/user-files";
import type { ProviderData } from "tenon/plugin-api/providers";
import schema from "./models.schema.json" with { type: "json" };

export type ProviderChanges = Readonly<Record<string, Partial<ProviderData>>>;

/** Read only from tenon's home: the file decides where keys go, and can run commands. */
export async function readModelsFile(home: string, schemas: Schemas): Promise<ProviderChanges> {
  const file = findFile(home, "models.json");
  if (!file) return {};
  const data = parseJsonc(readUserFile(file), file) ?? {};
  const problems = (await schemas.validator(schema))(data, "models.json");
  if (problems.length === 0) return (data as { providers?: ProviderChanges }).providers ?? {};
  throw new UsageError(`${file}: ${problems.join("; ")}.`, {
    code: "bad_models_file",
    remedy: "docs/models.md describes the file.",
  });
}
