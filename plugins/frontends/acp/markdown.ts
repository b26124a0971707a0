import { viewText } from "tenon/plugin-api/kit/view-text";
import type { View } from "tenon/plugin-api/views";

/** Editors read all text as Markdown, in which an image would be fetched. In a fence it stays text. */
export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

export const escaped = (text: string): string => text.replace(/[\\`*_[\]<>#|~&]/g, "\\$&");

export function markdownOf(view: View): string {
  if (typeof view !== "string" && view.type === "markdown") return view.text;
  if (typeof view !== "string" && view.type === "group")
    return [view.title ?? "", ...view.children].map(markdownOf).filter(Boolean).join("\n\n");
  const text = viewText(view);
  if (typeof view === "string" || view.type === "text") return text.includes("\n") ? fenced(text) : escaped(text);
  return fenced(
    text,
    view.type === "diff" ? "diff" : view.type === "code" ? /^\w+$/.exec(view.language ?? "")?.[0] : "",
  );
}
