/** A quote groups only where an argument starts, so an apostrophe is text. */
const WORD = /"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g;
const PLACEHOLDER =
  /\$(?:([1-9]\d*|@|ARGUMENTS\b)|\{([1-9]\d*|@|ARGUMENTS)(?::-([^}]{0,2000}))?\}|\{@:(\d+)(?::(\d+))?\})/g;

/** One pass, so that arguments stay as typed. A template without placeholders gets them at its end. */
export function expand(template: string, args: string): string {
  if (template.search(PLACEHOLDER) < 0) return args ? `${template}\n\n${args}` : template;
  const words = [...args.matchAll(WORD)].map(([whole, double, single]) => double ?? single ?? whole);
  return template.replace(PLACEHOLDER, (_, ...groups: (string | undefined)[]) => {
    const [bare, braced, fallback = "", from, length] = groups;
    const name = bare ?? braced;
    if (name !== undefined) return (/^\d/.test(name) ? words[Number(name) - 1] : args) || fallback;
    const start = Math.max(Number(from) - 1, 0);
    return words.slice(start, length === undefined ? undefined : start + Number(length)).join(" ");
  });
}
