import type { Scope } from "./scope.ts";
import { defineService } from "./tokens.ts";

export type ThemeRole =
  | ("text" | "muted" | "dim" | "accent" | "success" | "warning" | "error" | "border" | "bashMode" | "thinkingText")
  | ("mdHeading" | "mdLink" | "mdCode" | "toolDiffAdded" | "toolDiffRemoved")
  | `syntax${"Comment" | "Keyword" | "Function" | "Variable" | "String" | "Number" | "Type"}`
  | `${"userMessage" | "selected" | "searchMatch" | "code" | "diffAdded" | "diffRemoved"}Bg`;

/** `#rrggbb`, an index into the terminal's 256 colours, or the empty string for the terminal's default. */
export type Colour = string | number;

export type Theme = Readonly<Record<ThemeRole, Colour>>;

export type Rgb = readonly [red: number, green: number, blue: number];

export interface Themes {
  /** The colours to draw with now. `background` is the terminal's own, if it has told. */
  current(background?: Rgb): Theme;
  /** Changes the theme for this run. Rejects if there is none of that name. */
  use(name: string): Promise<void>;
  /** Reads the theme files that the choice needs, and follows them until `scope` ends. */
  follow(scope: Scope, onChange: () => void): Promise<void>;
}

export const Themes = defineService<Themes>("themes");
