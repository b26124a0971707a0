import { join } from "node:path";
import { Host, type Scope } from "tenon/plugin-api";
import { updateLockedFile } from "tenon/plugin-api/kit/locked-file";
import { setUpUi } from "tenon/plugin-api/kit/set-up";

const EARLIER = /<identity>[^]*?<\/identity>\s*/;

const QUESTIONS = [
  ["The agent's name", (name: string) => `Your name is ${name}.`],
  ["What it should call you (optional)", (name: string) => `Call the user ${name}.`],
  ["Its manner, such as dry and brief (optional)", (manner: string) => `Your manner: ${manner}`],
] as const;

/** Writes one block of APPEND_SYSTEM.md, which every session reads already. The rest of that file stays. */
export async function setUpIdentity(scope: Scope): Promise<number> {
  const file = join(scope.use(Host).home, "APPEND_SYSTEM.md");
  const ui = setUpUi(scope, `In a script, write ${file}.`);
  const lines: string[] = [];
  for (const [title, sentence] of QUESTIONS) {
    const answer = (await ui.input({ title }))?.trim();
    if (answer === undefined || (!answer && lines.length === 0)) {
      ui.show("Nothing was changed.");
      return 1;
    }
    if (answer) lines.push(sentence(answer));
  }
  await updateLockedFile(
    file,
    (text) => `<identity>\n${lines.join("\n")}\n</identity>\n\n${text.replace(EARLIER, "")}`,
  );
  ui.show(`Saved in ${file}, for every session and channel.`);
  return 0;
}
