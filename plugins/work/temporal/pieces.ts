// Temporal warns of a payload over 256 KB and refuses one over 2 MB, so calls and their answers travel in pieces.

/** In JSON and UTF-8, a character of JSON text takes at most three bytes. */
export const MAX_CHARACTERS = 80_000;

/** After a call's own `count` pieces, empty ones fetch the rest of its answer. */
export interface Piece {
  readonly call: number;
  readonly index: number;
  readonly count: number;
  readonly text: string;
}

export type PieceReply = Pick<Piece, "count" | "text">;

const split = (text: string): string[] =>
  Array.from({ length: Math.ceil(text.length / MAX_CHARACTERS) }, (_, at) =>
    text.slice(at * MAX_CHARACTERS, (at + 1) * MAX_CHARACTERS),
  );

/** Sends JSON text, and resolves to the answer's. */
export async function inPieces(
  call: number,
  text: string,
  send: (piece: Piece) => Promise<PieceReply>,
): Promise<string> {
  const pieces = split(text);
  let answer = "";
  for (let index = 0, end = pieces.length; index < end; index++) {
    const reply = await send({ call, index, count: pieces.length, text: pieces[index] ?? "" });
    answer += reply.text;
    end = pieces.length + reply.count - 1;
  }
  return answer;
}

/** The other end of `inPieces`. A piece may come any number of times, and its call is still answered once. */
export function joinPieces(answer: (text: string) => Promise<string>): (piece: Piece) => Promise<PieceReply> {
  const calls = new Map<number, { readonly pieces: string[]; answer?: Promise<string[]> }>();
  return async ({ call, index, count, text }) => {
    const known = calls.get(call) ?? { pieces: [] };
    calls.set(call, known);
    if (!known.answer) known.pieces[index] = text;
    if (index < count - 1) return { count: 1, text: "" };
    const pieces = await (known.answer ??= answer(known.pieces.splice(0).join("")).then(split));
    return { count: pieces.length, text: pieces[index - count + 1] ?? "" };
  };
}
