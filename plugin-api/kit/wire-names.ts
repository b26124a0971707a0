// A history may hold ids and names that the next provider would reject. These give the same legal
// stand-in every time, so that requests keep their prefix. The log keeps the originals.

const DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/** `id` if it fits `legal`, or else nine letters and digits, which every provider accepts. */
export function wireCallId(id: string, legal: RegExp): string {
  return legal.test(id) ? id : shortHash(id);
}

/** Nine letters and digits that stand for a text. It is not proof against someone who wants a collision. */
export function shortHash(text: string): string {
  // FNV-1a, 64 bits.
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return Array.from({ length: 9 }, (_, place) => DIGITS[Number((hash / 62n ** BigInt(place)) % 62n)]).join("");
}

/** A model can call a tool that does not exist, by any name at all. */
export function wireToolName(name: string): string {
  return name
    .replace(/[^\w-]/g, "_")
    .replace(/^(?![A-Za-z_])/, "_")
    .slice(0, 64);
}
