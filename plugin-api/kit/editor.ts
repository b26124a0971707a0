import { spawn } from "node:child_process";
import { once } from "node:events";
import { TenonError } from "../errors.ts";
import type { Environment } from "../host.ts";

/** Gives the terminal to the user's editor, until that ends. */
export async function runEditor(file: string, env: Environment, configured?: string): Promise<void> {
  const editor = configured || env["VISUAL"] || env["EDITOR"] || "vi";
  const [code, signal] = await once(
    spawn("/bin/sh", ["-c", `${editor} "$1"`, "sh", file], { stdio: "inherit", env }),
    "exit",
  );
  if (code === 0) return;
  throw new TenonError(`The editor (${editor}) ended with ${signal ?? `code ${code}`}.`, {
    code: "editor_failed",
    remedy: "Set VISUAL or EDITOR to choose another.",
  });
}
