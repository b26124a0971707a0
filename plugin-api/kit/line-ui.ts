import type { Choice, Picker, Question, TextRequest, Ui } from "../ui.ts";
import { oneLine } from "./text.ts";
import { viewText } from "./view-text.ts";

const MAX_LISTED = 20;

export interface Lines {
  readonly write: (text: string) => void;
  /** Resolves to nothing if the user cancels. */
  readonly read: (
    prompt: string,
    request: Pick<TextRequest, "kind" | "signal" | "initial">,
  ) => Promise<string | undefined>;
}

/** The whole `Ui`, for a frontend that can only write text and read a line. */
export function lineUi(lines: Lines): Ui {
  const show: Ui["show"] = (view) => lines.write(`${viewText(view)}\n`);
  const placed = new Map<string, string>();
  let last: Promise<unknown> = Promise.resolve();

  function inTurn<T>({ signal }: Pick<Question, "signal">, dialog: () => Promise<T>): Promise<T | undefined> {
    const answer = last.then(() => (signal?.aborted ? undefined : dialog()));
    last = answer.catch(() => {});
    return answer;
  }

  return {
    show,
    select: (question) => inTurn(question, () => select(question, lines)),
    pick: (picker) => inTurn(picker, () => pick(picker, lines)),
    input: (request) =>
      inTurn(request, () => lines.read(`${viewText(request.title).replace(/[^?:.]$/, "$&:")} `, request)),
    place(slot, name, view) {
      const text = viewText(view ?? "");
      if (text && text !== placed.get(`${slot} ${name}`)) show(slot === "status" ? `(${text})` : text);
      placed.set(`${slot} ${name}`, text);
    },
    setDraft: show,
    copy: show,
    setTitle: () => {},
  };
}

async function select({ title, view, detail, options, signal }: Question, lines: Lines): Promise<string | undefined> {
  const numbered = options.map((option, index) => `  ${index + 1}. ${option}`);
  lines.write(`\n${viewText({ type: "group", title, children: [view ?? "", detail ?? "", ...numbered] })}\n`);
  for (;;) {
    const typed = (await lines.read(`Choose 1 to ${options.length}: `, { signal }))?.trim();
    const chosen = options[Number(typed) - 1];
    if (typed === undefined || chosen !== undefined) return chosen;
  }
}

/** A long list is narrowed by typing words. A number may be followed by the id of an action. */
async function pick({ title, choices, current, actions = [], signal }: Picker, lines: Lines): ReturnType<Ui["pick"]> {
  const textOf = ({ label, detail }: Choice): string => (detail ? `${label} - ${detail}` : label);
  const lineOf = (choice: Choice, index: number): string =>
    `  ${index + 1}. ${"  ".repeat(choice.depth ?? 0)}${oneLine(textOf(choice), 160)}${choice.value === current ? " (current)" : ""}`;
  const hints = actions.map(({ id, label }) => `"1 ${id}": ${label}`);
  let words: string[] = [];
  for (;;) {
    const found = choices.filter((choice) => words.every((word) => textOf(choice).toLowerCase().includes(word)));
    const listed = found.slice(0, MAX_LISTED);
    const rest = found.length > listed.length ? `  and ${found.length - listed.length} more` : "";
    const children = [listed.map(lineOf).join("\n") || "  Nothing matches.", rest, ...hints];
    lines.write(`\n${viewText({ type: "group", title, children })}\n`);
    const typed = (await lines.read("Number, words to search for, or nothing to cancel: ", { signal }))?.trim();
    if (!typed) return undefined;
    words = typed.toLowerCase().split(/\s+/);
    const choice = listed[Number(words[0]) - 1];
    const action = actions.find(({ id }) => id.toLowerCase() === words[1])?.id;
    if (choice && (action || words.length === 1)) return { value: choice.value, action };
  }
}
