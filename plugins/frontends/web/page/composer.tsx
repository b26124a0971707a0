import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Suggestions } from "tenon/plugin-api/chat";
import type { Facts } from "../wire.ts";
import { call, dataUrlOf } from "./api.ts";
import type { Conversation } from "./conversation.ts";
import { attempt, isTouch, toast, useListener, useStored } from "./hooks.ts";
import { arrowed, IconButton, Options } from "./parts.tsx";
import { Viewed } from "./views.tsx";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAY_COMPLETE = /^\/.*$|@("[^"\n]*|\S*)$/;

interface Menu extends Suggestions {
  readonly typed: string;
  /** -1 while nothing is selected. */
  readonly at: number;
}

/** The completions for the text before the cursor. */
function useMenu(path: string, typed: string): [Menu | undefined, (menu: Menu | undefined) => void] {
  const [menu, setMenu] = useState<Menu>();
  useEffect(() => {
    if (!MAY_COMPLETE.test(typed)) return setMenu(undefined);
    const stop = new AbortController();
    call<Suggestions>(`POST ${path}/suggest`, { text: typed }, stop.signal).then(
      (found) => setMenu(found.items.length > 0 ? { ...found, typed, at: found.isEager ? 0 : -1 } : undefined),
      () => {},
    );
    return () => stop.abort();
  }, [typed]);
  return [menu, setMenu];
}

/** Images that were chosen, pasted or dropped, as data URLs. */
function useImages(): [string[], (images: string[]) => void, (files: FileList | null | undefined) => void] {
  const [images, setImages] = useState<string[]>([]);
  function add(list: FileList | null | undefined): void {
    const files = [...(list ?? [])];
    const fitting = files.filter(({ type }) => IMAGE_TYPES.includes(type));
    if (fitting.length < files.length) toast("Only PNG, JPEG, GIF and WebP images can be attached.");
    attempt(Promise.all(fitting.map(dataUrlOf)).then((added) => setImages((earlier) => [...earlier, ...added])));
  }
  for (const type of ["dragover", "drop"]) {
    useListener(window, type, (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (type === "drop") add(event.dataTransfer.files);
    });
  }
  return [images, setImages, add];
}

function Settings({ facts, run }: { facts: Facts; run: (command: string) => void }): VNode {
  const mode = facts.placed.find(({ slot, name }) => slot === "status" && name === "mode");
  return (
    <div class="chips">
      <button type="button" title="Choose the model" onClick={() => run("/model")}>
        {facts.model}
      </button>
      {facts.thinking && (
        <button type="button" title="Choose how much it thinks" onClick={() => run("/effort")}>
          {facts.thinking}
        </button>
      )}
      <button type="button" title="Choose what runs without a question" onClick={() => run("/mode")}>
        <Viewed view={mode?.view ?? "mode"} />
      </button>
    </div>
  );
}

export function Composer({ conversation, facts }: { conversation: Conversation; facts: Facts }): VNode {
  // A new session is stored only with its first prompt, so until then its draft must not depend on its id.
  const [draft, setDraft] = useStored(`tenon.draft.${conversation.state?.title ? conversation.id : ""}`);
  const [typed, setTyped] = useState("");
  const [menu, setMenu] = useMenu(conversation.path, typed);
  const [images, setImages, addImages] = useImages();
  const [field, picker] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLInputElement>(null)];
  const hasInput = draft.trim() !== "" || images.length > 0;
  const restore = (texts: readonly string[]): void =>
    setDraft([...texts, field.current?.value].filter(Boolean).join("\n\n"));

  useLayoutEffect(() => {
    if (conversation.drafts.length > 0) restore(conversation.drafts.splice(0));
  });
  useLayoutEffect(() => {
    if (!isTouch()) field.current?.focus();
  }, []);
  useLayoutEffect(() => {
    field.current?.style.setProperty("height", "auto");
    field.current?.style.setProperty("height", `${field.current.scrollHeight}px`);
  }, [draft]);

  function send(text: string, followUp = false): void {
    if (text.trim() === "" && images.length === 0) return;
    setDraft("");
    setTyped("");
    setImages([]);
    dispatchEvent(new Event("sent"));
    const sent = conversation.send(text, { followUp, images: images.map((url) => url.slice(url.indexOf(",") + 1)) });
    attempt(sent);
    sent.catch(() => {
      restore([text]);
      setImages(images);
    });
  }

  const stop = (): void =>
    attempt(call<{ dropped: string[] }>(`POST ${conversation.path}/stop`).then(({ dropped }) => restore(dropped)));

  function accept({ from, items, typed: replaced }: Menu, at: number, maySend: boolean): void {
    const before = replaced.slice(0, from) + (items[at]?.insert ?? "");
    const text = before + draft.slice(typed.length);
    if (maySend && items[at]?.sends) return send(text);
    setDraft(text);
    setTyped(before);
  }

  /** What a key does, if anything. */
  function actionOf({ key, shiftKey, altKey, ctrlKey, metaKey }: KeyboardEvent): (() => void) | undefined {
    const next = menu && arrowed(key, menu.at, menu.items.length);
    if (menu && next !== undefined) return () => setMenu({ ...menu, at: next });
    if (menu && key === "Escape") return () => setMenu(undefined);
    if (menu && key === "Tab" && !shiftKey) return () => accept(menu, Math.max(menu.at, 0), false);
    if (key === "Escape" && facts.isBusy) return stop;
    if (key === "ArrowUp" && draft === "") return recall;
    if (key !== "Enter" || shiftKey || (isTouch() && !ctrlKey && !metaKey)) return undefined;
    return menu?.typed === typed && menu.at >= 0 ? () => accept(menu, menu.at, true) : () => send(draft, altKey);
  }

  function recall(): void {
    if (facts.dialog)
      return document.querySelector<HTMLElement>(".question :is(.answers button, input, textarea)")?.focus();
    setDraft(conversation.items.flatMap((item) => (item.kind === "prompt" ? [item.text] : [])).at(-1) ?? "");
  }

  return (
    <div class="composer">
      {menu && <Options id="menu" options={menu.items} at={menu.at} onChoose={(at) => accept(menu, at, true)} />}
      <div class="images">
        {images.map((url, at) => (
          <span>
            <img src={url} alt={`Image ${at + 1}`} />
            <IconButton
              icon="close"
              label={`Remove image ${at + 1}`}
              onClick={() => setImages(images.toSpliced(at, 1))}
            />
          </span>
        ))}
      </div>
      <textarea
        id="draft"
        ref={field}
        rows={1}
        value={draft}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={menu && "menu"}
        aria-activedescendant={menu && menu.at >= 0 ? `menu-${menu.at}` : undefined}
        placeholder={facts.isBusy ? "Steer it, or queue what comes next" : "Ask for anything"}
        onPaste={({ clipboardData }) => addImages(clipboardData?.files)}
        onInput={({ currentTarget: { value, selectionStart } }) => {
          setDraft(value);
          setTyped(value.slice(0, selectionStart));
        }}
        onKeyDown={(event) => {
          const action = event.isComposing ? undefined : actionOf(event);
          if (action) event.preventDefault();
          action?.();
        }}
      />
      <div class="tools">
        <IconButton icon="image" label="Attach images" onClick={() => picker.current?.click()} />
        <input
          ref={picker}
          type="file"
          accept={IMAGE_TYPES.join()}
          multiple
          hidden
          onChange={({ currentTarget }) => {
            addImages(currentTarget.files);
            currentTarget.value = "";
          }}
        />
        <Settings facts={facts} run={(command) => attempt(conversation.send(command))} />
        {facts.isBusy && hasInput && (
          <button class="button" title="Send it when the run ends (Alt+Enter)" onClick={() => send(draft, true)}>
            Queue
          </button>
        )}
        {facts.isBusy && <IconButton icon="stop" label="Stop" class="round solid" onClick={stop} />}
        {(hasInput || !facts.isBusy) && (
          <IconButton
            icon="up"
            label={facts.isBusy ? "Steer" : "Send"}
            class="round primary"
            disabled={!hasInput}
            onClick={() => send(draft)}
          />
        )}
      </div>
    </div>
  );
}
