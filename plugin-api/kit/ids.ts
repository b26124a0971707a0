/**
 * Random hexadecimal digits, for ids that must be distinct but are not secret. Math.random is seeded
 * from the system's entropy, and spares each start the cost of loading node:crypto.
 */
export function randomHex(length: number): string {
  let digits = "";
  while (digits.length < length) {
    digits += Math.floor(Math.random() * 0x1_0000_0000)
      .toString(16)
      .padStart(8, "0");
  }
  return digits.slice(0, length);
}
