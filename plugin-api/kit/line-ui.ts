import type { Question, TextRequest, Ui } from "../ui.ts";
import { viewText } from "./view-text.ts";

export interface Lines {
  readonly write: (text: string) => void;
  /** Resolves to nothing if the user cancels. */
  readonly read: (prompt: string, request: Pick<TextRequest, "kind" | "signal">) => Promise<string | undefined>;
}

/** The whole `Ui`, for a frontend that can only write text and read a line. */
export function lineUi({ write, read }: Lines): Ui {
  const show: Ui["show"] = (view) => write(`${viewText(view)}\n`);

  async function select({ title, view, detail, options, signal }: Question): Promise<string | undefined> {
    const numbered = options.map((option, index) => `${index + 1}. ${option}`);
    show({ type: "group", title, children: [view ?? "", detail ?? "", ...numbered] });
    return options[Number(await read("Number: ", { signal })) - 1];
  }

  return {
    select,
    show,
    async pick({ title, choices, signal }) {
      const options = choices.map(({ label }) => label);
      const value = choices[options.indexOf((await select({ title, options, signal })) ?? "")]?.value;
      return value === undefined ? undefined : { value };
    },
    input: (request) => read(`${viewText(request.title)} `, request),
    place: (_slot, _name, view) => view && show(view),
    setDraft: show,
    copy: show,
    setTitle: () => {},
  };
}
