import type { Look } from "../draw/look.ts";
import { clip, wrap } from "../draw/rows.ts";
import { Block } from "./block.ts";

export class Greeting extends Block {
  readonly text = "";
  readonly #version: string;

  constructor(version: string) {
    super();
    this.#version = version;
  }

  protected draw({ paint, width, detailsKey }: Look): string[] {
    const hints = Object.entries({
      "/": "commands",
      "@": "files",
      "!": "shell",
      [detailsKey]: "details",
      "/keybindings": "",
    });
    const help = hints
      .map(([key, what]) => `${paint.muted(key)}${what && paint.dim(`\xa0${what}`)}`)
      .join(paint.dim(" · "));
    const name = `${paint.accent("█▀▀ ▄█")}  ${paint.bold("tenon")} ${paint.dim(this.#version)}`;
    const [first = "", ...rest] = wrap(help, width - 11);
    return [`  ${name}`, `  ${paint.accent("█▄▄ ▀█")}  ${first}`, ...rest.map((row) => " ".repeat(10) + row)].map(
      (row) => clip(row, width),
    );
  }
}
