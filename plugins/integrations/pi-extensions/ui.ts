// `ctx.ui`. Text loses its colours, since what a frontend draws is never escapes.
import { stripVTControlCharacters as plain } from "node:util";
import { Host, type Scope } from "tenon/plugin-api";
import { Themes } from "tenon/plugin-api/themes";
import { Completions, Labels, Ui, YES_OR_NO, type Completion } from "tenon/plugin-api/ui";
import type { Extension } from "./extension.ts";

interface DialogOptions {
  readonly signal?: AbortSignal;
  readonly timeout?: number;
}

interface Completer {
  getSuggestions(
    lines: string[],
    line: number,
    column: number,
    options: { signal: AbortSignal },
  ): Promise<{
    readonly prefix: string;
    readonly items: readonly { readonly value: string; readonly label: string; readonly description?: string }[];
  } | null>;
}

async function complete(completer: Completer, typed: string, signal: AbortSignal): Promise<Completion | undefined> {
  const lines = typed.split("\n");
  const found = await completer.getSuggestions(lines, lines.length - 1, lines.at(-1)?.length ?? 0, { signal });
  if (!found) return undefined;
  const items = found.items.map(({ value, label, description }) => ({
    label,
    detail: description,
    insert: `${value} `,
  }));
  return { from: typed.length - found.prefix.length, items };
}

/** Each of its functions takes the text last. */
const THEME = new Proxy({}, { get: (_, name) => (name === "then" ? undefined : (...args: unknown[]) => args.at(-1)) });

export function createUi(extension: Extension, scope: Scope): object {
  const ui = scope.has(Ui) ? scope.use(Ui) : undefined;
  const signalOf = ({ signal, timeout }: DialogOptions = {}): AbortSignal =>
    AbortSignal.any([extension.session.closing, signal ?? [], timeout ? deadline(timeout) : []].flat());
  const relabel = <Key extends keyof Labels>(key: Key, value: Labels[Key]): void =>
    extension.keep(key, (own) =>
      value === undefined ? undefined : own.contribute(Labels, `${extension.path} ${key}`, { [key]: value }),
    );
  return {
    ...extension.stubs(
      "setHeader",
      "setFooter",
      "setEditorComponent",
      "getEditorComponent",
      "setWorkingVisible",
      "setToolsExpanded",
      "getToolsExpanded",
      "getTheme",
    ),
    custom: async () => extension.unsupported("ui.custom"),
    onTerminalInput: () => (extension.unsupported("onTerminalInput"), () => {}),
    getEditorText: () => (extension.unsupported("getEditorText"), ""),
    getAllThemes: () => (extension.unsupported("getAllThemes"), []),
    theme: THEME,
    addAutocompleteProvider(wrap: (current: Completer) => Completer): void {
      const completer = wrap({ getSuggestions: async () => null });
      const name = `${extension.path} ${scope.list(Completions).size}`;
      extension.keep(name, (own) =>
        own.contribute(Completions, name, (typed) => complete(completer, typed, signalOf())),
      );
    },
    select: async (title: string, options: readonly string[], given?: DialogOptions) =>
      ui?.select({ title, options, signal: signalOf(given) }),
    confirm: async (title: string, detail: string, given?: DialogOptions) =>
      (await ui?.select({ title, detail, options: YES_OR_NO, signal: signalOf(given) })) === YES_OR_NO[0],
    input: async (title: string, placeholder?: string, given?: DialogOptions) =>
      ui?.input({ title, placeholder, signal: signalOf(given) }),
    editor: async (title: string, initial?: string) => ui?.input({ title, initial, kind: "lines", signal: signalOf() }),
    notify(message: string, kind?: string): void {
      const tone = kind === "warning" || kind === "error" ? kind : undefined;
      if (ui) ui.show({ type: "text", text: plain(message), tone });
      else if (tone) scope.use(Host).warn(plain(message));
    },
    setStatus: (key: string, text?: string) => ui?.place("status", key, text && plain(text)),
    setWidget(key: string, lines?: unknown, { placement }: { placement?: string } = {}): void {
      if (typeof lines === "function") return extension.unsupported("a component in setWidget");
      if (Array.isArray(lines))
        ui?.place(placement === "belowEditor" ? "below" : "above", key, plain(lines.join("\n")));
      else for (const slot of ["above", "below"] as const) ui?.place(slot, key, undefined);
    },
    setTitle: (title: string) => ui?.setTitle(title),
    setEditorText: (text: string) => ui?.setDraft(text),
    pasteToEditor: (text: string) => ui?.setDraft(text),
    setWorkingMessage: (text?: string) => relabel("working", text && plain(text)),
    setHiddenThinkingLabel: (text?: string) => relabel("thinking", text && plain(text)),
    setWorkingIndicator: (indicator?: { frames?: readonly string[] }) =>
      relabel(
        "spinner",
        indicator?.frames?.map((frame) => plain(frame)),
      ),
    setTheme(name: string): { success: boolean } {
      if (ui)
        scope
          .load(Themes)
          .then((themes) => themes.use(name))
          .catch((error: unknown) => extension.fail("setTheme", error));
      return { success: ui !== undefined };
    },
  };
}

/** The timer holds its signal. One from `AbortSignal.timeout` may be collected while only `any` refers to it. */
export function deadline(ms: number): AbortSignal {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), ms).unref();
  return controller.signal;
}
