import { realpathSync, statSync } from "node:fs";
import { UsageError } from "tenon/plugin-api";
import { resolveTyped } from "tenon/plugin-api/kit/paths";

const REPOSITORY = /^\w[\w.-]*\/\w[\w.-]*(:[\w.-]+)?$/;

/** The arguments that tell llama-server which model to load. A mistyped file name must not become a download. */
export function sourceOf(id: string, cwd: string): [flag: string, value: string] {
  const path = resolveTyped(id, cwd);
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.isFile()) return ["--model", realpathSync(path)];
  if (!found && REPOSITORY.test(id) && !/\.gguf$/i.test(id)) return ["--hf-repo", id];
  throw new UsageError(`There is no model file at ${path}.`, {
    code: "unknown_model",
    remedy: "Write local/<file>.gguf, local//<absolute path>, local/~/<path> or local/<user>/<repository>[:quant].",
  });
}
