/* oxlint-disable no-control-regex */
import stringWidth from "string-width";

const STYLE = /\x1b\[[\d;]*m/g;
/** Anything but Latin letters, punctuation, arrows, box drawing and the marks of this UI, which take one cell each. */
const UNUSUAL = /[^ -~\xa0-\xac\xae-\u02ff\u2010-\u2027\u2190-\u2193\u2500-\u25fc\u2713\u2717\u276f\u2800-\u28ff]/;

export const unstyled = (text: string): string => text.replace(STYLE, "");

/**
 * Width in cells. The build puts this in front of string-width for Ink too: that library takes 25 ms
 * over its first character beyond ASCII, and then segments every border that it is given.
 */
export default function widthOf(text: string): number {
  const plain = unstyled(text);
  return UNUSUAL.test(plain) ? stringWidth(plain) : plain.length;
}
