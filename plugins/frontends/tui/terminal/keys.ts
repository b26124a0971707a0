// Key names, and the escape sequences that terminals send for them: legacy, xterm's modifyOtherKeys and Kitty's.

/** By their bit in a sequence's modifier field. */
const MODIFIERS = { ctrl: 4, alt: 2, shift: 1, super: 8 };

const BY_LETTER: Record<string, string> = {
  A: "up",
  B: "down",
  C: "right",
  D: "left",
  H: "home",
  F: "end",
  M: "enter",
  P: "f1",
  Q: "f2",
  R: "f3",
  S: "f4",
};
const BY_NUMBER: Record<string, string> = {
  1: "home",
  2: "insert",
  3: "delete",
  4: "end",
  5: "pageup",
  6: "pagedown",
  7: "home",
  8: "end",
  ...Object.fromEntries([11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24].map((code, index) => [code, `f${index + 1}`])),
};
const KEYPAD = ["left", "right", "up", "down", "pageup", "pagedown", "home", "end", "insert", "delete"];
const BY_CODE: Record<string, string> = {
  8: "backspace",
  9: "tab",
  13: "enter",
  27: "escape",
  32: "space",
  127: "backspace",
  57414: "enter",
  ...Object.fromEntries(KEYPAD.map((name, index) => [57417 + index, name])),
};
const NAMES = new Set([BY_LETTER, BY_NUMBER, BY_CODE].flatMap((table) => Object.values(table)));
const ALIASES: Record<string, string> = { esc: "escape", return: "enter" };

function withModifiers(name: string, bits: number): string {
  return [...Object.entries(MODIFIERS).flatMap(([modifier, bit]) => (bits & bit ? [modifier] : [])), name].join("+");
}

/** `Shift+Ctrl+P` is `ctrl+shift+p`. Nothing means that it is no key. */
export function canonicalKey(written: string): string | undefined {
  const [, prefix = "", last = ""] = /^((?:(?:ctrl|alt|shift|super)\+)*)(.+)$/.exec(written.toLowerCase()) ?? [];
  const name = Object.hasOwn(ALIASES, last) ? (ALIASES[last] ?? "") : last;
  const bits = Object.entries(MODIFIERS).reduce(
    (sum, [modifier, bit]) => sum + (prefix.includes(modifier) ? bit : 0),
    0,
  );
  return name.length === 1 || NAMES.has(name) ? withModifiers(name, bits) : undefined;
}

/** The key that sends one character, after an escape if Alt is held. */
export function keyOfCharacter(character: string, alt: boolean): string {
  const code = character.codePointAt(0) ?? 0;
  const bits = alt ? MODIFIERS.alt : 0;
  const named = BY_CODE[code];
  if (named) return withModifiers(named, bits);
  if (code < 32) {
    const letter = { 0: "space", 31: "-" }[code] ?? String.fromCharCode(code + 64).toLowerCase();
    return withModifiers(letter, bits | MODIFIERS.ctrl);
  }
  const lower = character.toLowerCase();
  return withModifiers(lower, lower === character ? bits : bits | MODIFIERS.shift);
}

/** The key that sends `ESC [ parameters final` or `ESC O final`. */
export function keyOfSequence(parameters: string, final: string): string | undefined {
  if (final === "Z") return "shift+tab";
  const [first = 1, modifier = 1, third] = parameters.split(";").map((field) => Number.parseInt(field) || 1);
  const code = final === "u" ? first : final === "~" && first === 27 ? third : undefined;
  const name =
    code === undefined
      ? final === "~"
        ? BY_NUMBER[first]
        : BY_LETTER[final]
      : (BY_CODE[code] ?? String.fromCharCode(code).toLowerCase());
  return name && withModifiers(name, modifier - 1);
}
