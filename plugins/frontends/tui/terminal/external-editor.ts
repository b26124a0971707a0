import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { TenonError, type Host } from "tenon/plugin-api";
import { decodeText } from "tenon/plugin-api/kit/text";

/** Runs the user's editor on the terminal. The file is in tenon's home, where the model's commands cannot change it. */
export async function editExternally(
  text: string,
  configured: string | undefined,
  { env, home }: Host,
): Promise<string> {
  const editor = configured || env["VISUAL"] || env["EDITOR"] || "vi";
  await mkdir(home, { recursive: true, mode: 0o700 });
  const directory = await mkdtemp(join(home, "draft-"));
  const file = join(directory, "prompt.md");
  try {
    await writeFile(file, text);
    const [code, signal] = await once(
      spawn("/bin/sh", ["-c", `${editor} "$1"`, "sh", file], { stdio: "inherit", env }),
      "exit",
    );
    if (code === 0) return decodeText(await readFile(file)).replace(/\n$/, "");
    throw new TenonError(`The editor (${editor}) ended with ${signal ?? `code ${code}`}, so the draft is unchanged.`, {
      code: "editor_failed",
      remedy: "Set VISUAL, EDITOR or tui.externalEditor to choose another.",
    });
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
