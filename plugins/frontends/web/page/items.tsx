import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { ImageBlock } from "tenon/plugin-api/messages";
import type { CallItem, Item } from "../wire.ts";
import { copy } from "./conversation.ts";
import { useLoaded } from "./hooks.ts";
import { Icon, IconButton, type IconName } from "./parts.tsx";
import { Markdown, Viewed } from "./views.tsx";

const STATES: Readonly<Record<CallItem["state"], IconName>> = {
  waiting: "circle",
  running: "busy",
  done: "check",
  failed: "close",
  skipped: "circle",
};

function Images({ path }: { path: string }): VNode {
  const { data = [] } = useLoaded<ImageBlock[]>(path);
  return (
    <div class="images">
      {data.map((image) => (
        <img alt="An attached image" src={`data:${image.mimeType};base64,${image.data}`} />
      ))}
    </div>
  );
}

/** Its content is drawn only while it is open. */
function Fold({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{title}</summary>
      {isOpen && children}
    </details>
  );
}

/** Changes, failures and live output are in sight until the user folds them. Opening a card also shows its input. */
function Call({ item, images }: { item: CallItem; images: VNode | false }): VNode {
  const { name, summary, state, body, input, byUser, artifact } = item;
  const [choice, setChoice] = useState<boolean>();
  const output = typeof body === "string" ? body : body?.type === "text" ? body.text : undefined;
  const [isOutput, hasBody] = [output !== undefined, Boolean(output?.trim() ?? body)];
  const isOpen = choice ?? (hasBody && (!isOutput || byUser || state === "running" || state === "failed"));
  return (
    <div class={`call ${state}`}>
      <button aria-expanded={isOpen} onClick={() => setChoice(!isOpen)}>
        <Icon name={STATES[state]} label={state} />
        <b>{byUser ? "!" : name}</b>
        <span>{summary}</span>
      </button>
      {isOpen && (
        <div class="body">
          {choice && isOutput && <Viewed view={input} />}
          {hasBody && (
            <div class={isOutput ? "output" : "drawn"} tabIndex={isOutput ? 0 : undefined}>
              <Viewed view={body} named={summary} />
            </div>
          )}
        </div>
      )}
      {images}
      {artifact && (
        <a class="button" href={`#/artifacts/${encodeURIComponent(artifact)}`}>
          <Icon name="file" /> Open {summary}
        </a>
      )}
    </div>
  );
}

function drawn(item: Item, path: string): VNode | null {
  const images = "images" in item && item.images > 0 && <Images path={`${path}/items/${item.id}/images`} />;
  switch (item.kind) {
    case "call":
      return <Call item={item} images={images} />;
    case "prompt":
      return (
        <article class="prompt" aria-label="You" tabIndex={0}>
          {images}
          <div class="text">{item.text}</div>
        </article>
      );
    case "note":
      if (item.title)
        return (
          <Fold title={item.title}>
            <Viewed view={item.view} />
          </Fold>
        );
      return item.view ? (
        <div class="note">
          <Viewed view={item.view} />
        </div>
      ) : null;
    case "thought":
      return (
        <Fold
          title={`Thinking: ${item.isLive ? item.text.slice(-200).trim().split("\n").at(-1) : item.text.slice(0, 200)}`}
        >
          <Markdown text={item.text} />
        </Fold>
      );
    default:
      return (
        <article class="reply" aria-label="tenon" aria-busy={item.isLive}>
          <Markdown text={item.text} />
          {!item.isLive && <IconButton icon="copy" label="Copy the answer" onClick={() => copy(item.text)} />}
        </article>
      );
  }
}

/** `path` is the session's. An item that has not changed is not drawn again. */
export function Row({ item, path }: { item: Item; path: string }): VNode | null {
  return useMemo(() => drawn(item, path), [item]);
}
