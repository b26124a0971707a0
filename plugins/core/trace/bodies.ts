/** Enough for a conversation to survive the side questions that come between its turns. */
const REMEMBERED = 8;
const WORTH_SHARING = 256;

/** A body is the first `head` characters of request `request`'s, then `body`, then its last `tail` characters. */
interface Stored {
  readonly body: string;
  readonly repeats?: { readonly request: number; readonly head: number; readonly tail: number };
}

/** Each request repeats most of an earlier one, so only what differs is stored. */
export class Bodies {
  readonly #recent = new Map<number, string>();

  shorten(id: number, body: string): Stored {
    const [repeats] = [...this.#recent]
      .map(([request, earlier]) => ({ request, ...sharedEnds(earlier, body) }))
      .toSorted((a, b) => b.head + b.tail - a.head - a.tail);
    this.#recent.set(id, body);
    this.#recent.delete(id - REMEMBERED);
    if (!repeats || repeats.head + repeats.tail < WORTH_SHARING) return { body };
    return { repeats, body: body.slice(repeats.head, body.length - repeats.tail) };
  }
}

function sharedEnds(a: string, b: string): { head: number; tail: number } {
  const most = Math.min(a.length, b.length);
  const head = largest(most, (length) => a.slice(0, length) === b.slice(0, length));
  return { head, tail: largest(most - head, (length) => a.slice(a.length - length) === b.slice(b.length - length)) };
}

function largest(limit: number, holds: (length: number) => boolean): number {
  let [low, high] = [0, limit];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (holds(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}
