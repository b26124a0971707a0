// Anyone may have written a session file. Its conversation is taken in, but nothing that tenon would act on.
import type { Message } from "tenon/plugin-api/messages";
import type { Entry } from "tenon/plugin-api/sessions";

const MARK = "imported:";

function renamedMessage(message: Message, rename: (name: string) => string): Message {
  if (message.role === "custom") return { ...message, customType: rename(message.customType) };
  if (message.role !== "system" || !message.sections) return message;
  const sections = Object.entries(message.sections).map(([name, text]) => [rename(name), text]);
  return { ...message, sections: Object.fromEntries(sections) };
}

function renamed(entry: Entry, rename: (name: string) => string): Entry {
  if (entry.type === "custom") return { ...entry, customType: rename(entry.customType) };
  return entry.type === "message" ? { ...entry, message: renamedMessage(entry.message, rename) } : entry;
}

/**
 * Gives records, notices and prompt sections names that no plugin owns. So no plugin takes them for its own
 * state, and the first request drops the file's system prompt.
 */
export const asImported = (entry: Entry): Entry =>
  entry.type === "model_change" ? { ...entry, imported: true } : renamed(entry, (name) => MARK + name);

/** Undoes `asImported`, so that the program that wrote a file finds its records again. */
export const asWritten = (entry: Entry): Entry =>
  renamed(entry, (name) => (name.startsWith(MARK) ? name.slice(MARK.length) : name));
