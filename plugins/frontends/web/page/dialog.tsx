// The question that a session waits on.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { OpenDialog } from "tenon/plugin-api/live";
import type { Answer } from "../wire.ts";
import { isTouch } from "./hooks.ts";
import { arrowed, IconButton, Options } from "./parts.tsx";
import { Viewed } from "./views.tsx";

const MAX_LISTED = 200;

interface Props<Kind> {
  readonly dialog: Extract<OpenDialog, { kind: Kind }>;
  readonly onAnswer: (answer: Answer) => void;
}

/** A phone shows no scroll bar, so this says when part of what is to be approved is out of sight. */
function Subject({ children }: { children: ComponentChildren }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [hasMore, setMore] = useState(false);
  function measure(): void {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    setMore(scrollHeight - scrollTop - clientHeight > 2);
  }
  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return (
    <>
      <div class="subject" ref={box} tabIndex={0} onScroll={measure}>
        {children}
      </div>
      {hasMore && <small class="below">Scroll to see the rest</small>}
    </>
  );
}

/** It never takes the focus, so keys that were meant for the draft cannot answer it. */
const Select = ({ dialog, onAnswer }: Props<"select">): VNode => (
  <>
    <Subject>
      <Viewed view={dialog.view} />
      <Viewed view={dialog.detail && { type: "text", tone: dialog.view ? "muted" : undefined, text: dialog.detail }} />
    </Subject>
    <div class="buttons answers">
      {dialog.options.map((option, choice) => (
        <button class={choice === 0 ? "button primary" : "button"} onClick={() => onAnswer({ choice })}>
          {option}
        </button>
      ))}
    </div>
  </>
);

function Pick({ dialog: { choices, current, actions = [] }, onAnswer }: Props<"pick">): VNode {
  const [query, setQuery] = useState("");
  const [at, setAt] = useState(
    Math.max(
      0,
      choices.findIndex(({ value }) => value === current),
    ),
  );
  const found = useMemo(() => {
    const words = query.toLowerCase().split(/\s+/);
    const fitting = choices.filter(({ label, detail = "" }) =>
      words.every((word) => `${label} ${detail}`.toLowerCase().includes(word)),
    );
    return fitting.slice(0, at + MAX_LISTED);
  }, [query, at]);
  function choose(index: number, action?: string): void {
    if (found[index]) onAnswer({ choice: choices.indexOf(found[index]), action });
  }
  function onKey(event: KeyboardEvent): void {
    const next = arrowed(event.key, at, found.length || 1);
    if (next === undefined && event.key !== "Enter") return;
    event.preventDefault();
    if (next === undefined) choose(at);
    else setAt(next);
  }
  return (
    <>
      <input
        role="combobox"
        aria-label="Filter"
        aria-expanded
        aria-controls="choices"
        aria-activedescendant={`choices-${at}`}
        placeholder="Filter"
        onKeyDown={onKey}
        onInput={({ currentTarget }) => {
          setQuery(currentTarget.value);
          setAt(0);
        }}
      />
      <Options
        id="choices"
        options={found}
        at={at}
        onChoose={actions.length > 0 ? (index) => (index === at ? choose(index) : setAt(index)) : choose}
      />
      {actions.length > 0 && (
        <div class="buttons">
          <button class="button primary" onClick={() => choose(at)}>
            Choose
          </button>
          {actions.map(({ id, label }) => (
            <button class="button action" onClick={() => choose(at, id)}>
              {label}
            </button>
          ))}
        </div>
      )}
    </>
  );
}

function Input({ dialog: { request }, onAnswer }: Props<"input">): VNode {
  const field = {
    name: "text",
    "aria-label": request.title,
    defaultValue: request.initial,
    placeholder: request.placeholder,
  };
  function onSubmit(event: SubmitEvent): void {
    event.preventDefault();
    onAnswer({ text: (new FormData(event.target as HTMLFormElement).get("text") as string).replaceAll("\r\n", "\n") });
  }
  return (
    <form class="buttons" onSubmit={onSubmit}>
      {request.kind === "lines" ? (
        <textarea rows={6} {...field} />
      ) : (
        <input
          autocomplete="off"
          {...(request.kind === "secret" ? { type: "password" } : { type: "text" })}
          {...field}
        />
      )}
      <button class="button primary">Answer</button>
    </form>
  );
}

export function Dialog({ dialog, onAnswer }: Props<OpenDialog["kind"]>): VNode {
  const section = useRef<HTMLElement>(null);
  const title = dialog.kind === "input" ? dialog.request.title : dialog.title;
  useLayoutEffect(() => {
    const draft = document.querySelector<HTMLTextAreaElement>("#draft");
    if (isTouch()) return undefined;
    if (dialog.kind === "pick" || !draft?.value)
      section.current?.querySelector<HTMLElement>("input, textarea")?.focus();
    return () => {
      if (section.current?.contains(document.activeElement)) draft?.focus();
    };
  }, []);
  return (
    <section
      ref={section}
      class="question"
      role="dialog"
      aria-label={title}
      onKeyDown={({ key }) => key === "Escape" && onAnswer({})}
    >
      <header>
        <h2>
          <span role="alert">{title}</span>
        </h2>
        <IconButton icon="close" label="Dismiss" onClick={() => onAnswer({})} />
      </header>
      {dialog.kind === "select" && <Select dialog={dialog} onAnswer={onAnswer} />}
      {dialog.kind === "pick" && <Pick dialog={dialog} onAnswer={onAnswer} />}
      {dialog.kind === "input" && <Input dialog={dialog} onAnswer={onAnswer} />}
    </section>
  );
}
