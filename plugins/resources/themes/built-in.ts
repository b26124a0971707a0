import type { Rgb, Theme } from "tenon/plugin-api/themes";

const DARK: Theme = {
  text: "",
  muted: "#9aa1ad",
  dim: "#6b7280",
  accent: "#e0a567",
  success: "#8cc38a",
  warning: "#e5c463",
  error: "#f08080",
  border: "#4d535e",
  bashMode: "#6cc4c4",
  thinkingText: "#9aa1ad",
  mdHeading: "#e0a567",
  mdLink: "#7fb2f0",
  mdCode: "#7cc9c9",
  toolDiffAdded: "#8cc38a",
  toolDiffRemoved: "#f08080",
  syntaxComment: "#848b98",
  syntaxKeyword: "#c79bf0",
  syntaxFunction: "#7fb2f0",
  syntaxVariable: "#e9a0a0",
  syntaxString: "#a5cf8f",
  syntaxNumber: "#e8b07a",
  syntaxType: "#7cc9c9",
  userMessageBg: "#2b2e36",
  selectedBg: "#363a44",
  searchMatchBg: "#5c4d1a",
  codeBg: "#22242b",
  diffAddedBg: "#1f3528",
  diffRemovedBg: "#3f2328",
};

const LIGHT: Theme = {
  text: "",
  muted: "#5d6470",
  dim: "#858b96",
  accent: "#a4560c",
  success: "#27763a",
  warning: "#8a6500",
  error: "#c02b35",
  border: "#b9bdc5",
  bashMode: "#0b7378",
  thinkingText: "#5d6470",
  mdHeading: "#a4560c",
  mdLink: "#1a5fc0",
  mdCode: "#0b7378",
  toolDiffAdded: "#27763a",
  toolDiffRemoved: "#c02b35",
  syntaxComment: "#6f7682",
  syntaxKeyword: "#8038c0",
  syntaxFunction: "#1a5fc0",
  syntaxVariable: "#b03a48",
  syntaxString: "#2f7425",
  syntaxNumber: "#a4560c",
  syntaxType: "#0b7378",
  userMessageBg: "#eceae6",
  selectedBg: "#e2dfd9",
  searchMatchBg: "#fbe79a",
  codeBg: "#f4f3f0",
  diffAddedBg: "#dff3e1",
  diffRemovedBg: "#fbe3e3",
};

const [RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, GREY] = [1, 2, 3, 4, 5, 6, 8];

/** The terminal's own palette. Nothing is shaded, since no shade suits every background. */
const PALETTE: Theme = {
  text: "",
  muted: GREY,
  dim: GREY,
  accent: CYAN,
  success: GREEN,
  warning: YELLOW,
  error: RED,
  border: GREY,
  bashMode: MAGENTA,
  thinkingText: GREY,
  mdHeading: CYAN,
  mdLink: BLUE,
  mdCode: CYAN,
  toolDiffAdded: GREEN,
  toolDiffRemoved: RED,
  syntaxComment: GREY,
  syntaxKeyword: MAGENTA,
  syntaxFunction: BLUE,
  syntaxVariable: "",
  syntaxString: GREEN,
  syntaxNumber: YELLOW,
  syntaxType: CYAN,
  userMessageBg: "",
  selectedBg: "",
  searchMatchBg: "",
  codeBg: "",
  diffAddedBg: "",
  diffRemovedBg: "",
};

export const isLight = (background: Rgb | undefined): boolean =>
  background !== undefined && 0.299 * background[0] + 0.587 * background[1] + 0.114 * background[2] > 128;

/** The palette, with greys and shades that are mixed from the terminal's background. */
function system(background?: Rgb): Theme {
  if (!background) return PALETTE;
  const towards = (target: Rgb, share: number): string =>
    `#${Buffer.from(background.map((own, index) => own + ((target[index] ?? 0) - own) * share)).toString("hex")}`;
  const grey = (share: number): string => towards(isLight(background) ? [0, 0, 0] : [255, 255, 255], share);
  return {
    ...PALETTE,
    muted: grey(0.62),
    dim: grey(0.44),
    border: grey(0.26),
    thinkingText: grey(0.62),
    syntaxComment: grey(0.52),
    userMessageBg: grey(0.08),
    selectedBg: grey(0.12),
    codeBg: grey(0.04),
    searchMatchBg: towards([255, 200, 0], 0.35),
    diffAddedBg: towards([40, 190, 80], 0.16),
    diffRemovedBg: towards([245, 60, 70], 0.16),
  };
}

export type ThemeMaker = (background?: Rgb) => Theme;

export const BUILT_IN = { system, dark: () => DARK, light: () => LIGHT } satisfies Record<string, ThemeMaker>;
