import { readFileSync } from "node:fs";
import { basename, extname, relative } from "node:path";
import { defineSetting, Host, Settings } from "tenon/plugin-api";
import { lineUi } from "tenon/plugin-api/kit/line-ui";
import { TerminalLines } from "tenon/plugin-api/kit/terminal-lines";
import { decodeText } from "tenon/plugin-api/kit/text";
import type { SlashCommand } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import { selectedByFlags } from "tenon/plugin-api/kit/frontends";
import type { ProjectTrust } from "../kernel/trust.ts";
import { prepare, type Invocation, type Prepared } from "./prepare.ts";
import { Interrupted } from "./terminal.ts";

const DefaultTrust = defineSetting<string>("defaultProjectTrust");

const [IGNORE, TRUST, SHOW] = ["Go on without it", "Trust it, until it changes", "Show every file first"];
const STAKES = "Its plugins and settings can run code with all your rights, and can allow what tenon would ask about.";
const FIRST_LINES = 12;

const isCode = (file: string): boolean => /\.[cm]?[jt]sx?$/.test(file);

function fileView(name: string, text: string, inFull: boolean): View {
  const lines = text.trimEnd().split("\n");
  const title = `${name} (${isCode(name) ? "code that would run, " : ""}${lines.length} ${lines.length === 1 ? "line" : "lines"})`;
  if (text.includes("\0")) return `${name} (not text)`;
  // Settings say what else would start, so they are never cut.
  const isWhole = inFull || /^(settings|mcp)\b/.test(basename(name));
  const shown = isWhole ? lines : isCode(name) ? lines.slice(0, FIRST_LINES) : [];
  const code: View = {
    type: "code",
    language: extname(name).slice(1),
    text: shown.map((line) => `  ${line}`).join("\n"),
  };
  return { type: "group", title, children: shown.length > 0 ? [code] : [] };
}

/** Shows what trust would cover, and grants it if the user agrees. Resolves to their answer. */
async function askForTrust(trust: ProjectTrust, ui: Ui): Promise<string | undefined> {
  const read = async (): Promise<[string, string][]> =>
    (await trust.files()).map((file) => [relative(`${trust.directory}/..`, file), decodeText(readFileSync(file))]);
  const changed = (await trust.state()) === "changed" ? " It has changed since you did." : "";
  const title = `Trust ${trust.subject}?${changed}`;
  for (let inFull = false; ; inFull = true) {
    const files = await read();
    const view: View = { type: "group", children: files.map(([name, text]) => fileView(name, text, inFull)) };
    const answer = await ui.select({
      title,
      view,
      detail: STAKES,
      options: [IGNORE, TRUST, ...(inFull ? [] : [SHOW])],
    });
    if (answer !== TRUST && answer !== SHOW) return answer;
    if (answer === SHOW || JSON.stringify(await read()) !== JSON.stringify(files)) continue;
    await trust.grant();
    return answer;
  }
}

async function shouldAsk({ kernel: { scope, trust }, line }: Prepared): Promise<boolean> {
  const isConversation =
    !line.reading.command && !line.has("help") && !line.has("no-approve") && !selectedByFlags(scope, line);
  if (!isConversation || scope.use(Host).projectDir || scope.use(Settings).get(DefaultTrust) !== "ask") return false;
  return (await trust.state()) !== "empty";
}

/** Like `prepare`, for a terminal. The question comes before any plugin runs, so it is in plain lines. */
export async function prepareAsking(invocation: Invocation): Promise<Prepared> {
  const { terminal, env } = invocation;
  // The warning that the project is ignored is wrong if the answer is yes.
  const held: Parameters<Invocation["report"]>[] = [];
  let report: Invocation["report"] = (...message) => void held.push(message);
  try {
    const prepared = await prepare({ ...invocation, report: (...message) => report(...message) });
    if (!(await shouldAsk(prepared))) return prepared;
    const answer = await askForTrust(prepared.kernel.trust, lineUi(new TerminalLines(terminal, env)));
    if (answer === IGNORE) return prepared;
    held.length = 0;
    await prepared.kernel.dispose();
    if (answer === undefined) throw new Interrupted("SIGINT");
    return await prepare(invocation);
  } finally {
    report = invocation.report;
    for (const message of held) report(...message);
  }
}

export const trustCommand = (trust: ProjectTrust): SlashCommand => ({
  async run(args, { scope }) {
    if (args === "revoke") {
      await trust.revoke();
      return { view: `${trust.directory} is no longer trusted. /reload drops what it set.` };
    }
    const state = await trust.state();
    if (state === "empty") return { view: "This project has no settings or plugins of its own to trust." };
    if (state === "trusted") return { view: `${trust.directory} is trusted. /trust revoke withdraws that.` };
    return (await askForTrust(trust, scope.use(Ui))) === TRUST ? { view: "Trusted. /reload applies it." } : undefined;
  },
});
