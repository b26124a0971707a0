import type { Environment } from "tenon/plugin-api";
import type { Ui } from "tenon/plugin-api/ui";
import { ListPicker } from "./dialogs/picker.tsx";
import { Select } from "./dialogs/select.tsx";
import { TextInput } from "./dialogs/text-input.tsx";
import { plural } from "./draw/rows.ts";
import type { State } from "./state.ts";
import { copyText } from "./terminal/clipboard.ts";
import type { Tty } from "./terminal/tty.ts";

/** The screen, as plugins reach it. */
export function uiOf(state: State, tty: Tty, env: Environment): Ui {
  const { dialogs } = state;
  return {
    select: (question) =>
      dialogs.ask((context) => new Select(question, context, performance.now() - state.typedAt), question.signal),
    pick: (picker) => dialogs.ask((context) => new ListPicker(picker, context), picker.signal),
    input: (request) => dialogs.ask((context) => new TextInput(request, context), request.signal),
    show: (view) => state.show(view),
    place(slot, name, view) {
      state.slots.place(slot, name, view);
      state.changed("dock");
    },
    setDraft(text) {
      state.composer.text = text;
      state.changed("dock");
    },
    copy(text) {
      copyText(text, tty, env);
      state.flash(`Copied ${plural(text.split("\n").length, "line")}`);
    },
    setTitle: (title) => tty.setTitle(title),
  };
}
