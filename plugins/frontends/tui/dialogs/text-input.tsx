import type { ReactElement } from "react";
import type { TextRequest } from "tenon/plugin-api/ui";
import { Hints, Rows } from "../dock/parts.tsx";
import type { Look } from "../draw/look.ts";
import { cleanVisibly, hang, singleRow, wrap } from "../draw/rows.ts";
import { Field, pastedText } from "../editor/field.ts";
import type { Typing } from "../terminal/input.ts";
import type { Dialog, DialogContext } from "./queue.ts";

export class TextInput implements Dialog {
  readonly title: string;
  readonly #request: TextRequest;
  readonly #context: DialogContext<string>;
  readonly #field: Field;

  constructor(request: TextRequest, context: DialogContext<string>) {
    this.title = request.title;
    this.#request = request;
    this.#context = context;
    this.#field = new Field(request.kind === "lines");
    this.#field.insert(pastedText(request.initial ?? ""));
  }

  handle(event: Typing): boolean {
    const { keymap, answer } = this.#context;
    if (event.type !== "key" || !keymap.is(event.key, "tui.input.submit")) return this.#field.handle(event, keymap);
    answer(this.#field.text);
    return true;
  }

  draw(look: Look, height: number): ReactElement {
    const { paint, width } = look;
    const { keymap } = this.#context;
    const { kind, placeholder = "" } = this.#request;
    const title = wrap(paint.bold(cleanVisibly(this.title)), width).slice(0, Math.max(1, height - 3));
    const room = Math.max(1, height - title.length - 2);
    const { rows } = this.#field.draw({
      width: width - 2,
      height: room,
      paint,
      placeholder: singleRow(placeholder),
      isSecret: kind === "secret",
    });
    const newLine = kind === "lines" ? [[keymap.label("tui.input.newLine"), "new line"] as const] : [];
    return (
      <>
        <Rows rows={[...title, ...hang(rows, paint.accent("❯ ")), ""]} />
        <Hints
          hints={[
            [keymap.label("tui.input.submit"), "confirm"],
            ...newLine,
            [keymap.label("app.interrupt"), "dismiss"],
          ]}
          look={look}
        />
      </>
    );
  }
}
