import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Host } from "tenon/plugin-api";
import { runEditor } from "tenon/plugin-api/kit/editor";
import { decodeText } from "tenon/plugin-api/kit/text";

/** Runs the user's editor on the terminal. The file is in tenon's home, where the model's commands cannot change it. */
export async function editExternally(
  text: string,
  configured: string | undefined,
  { env, home }: Host,
): Promise<string> {
  await mkdir(home, { recursive: true, mode: 0o700 });
  const directory = await mkdtemp(join(home, "draft-"));
  const file = join(directory, "prompt.md");
  try {
    await writeFile(file, text);
    await runEditor(file, env, configured);
    return decodeText(await readFile(file)).replace(/\n$/, "");
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
