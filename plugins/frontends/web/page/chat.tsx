import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { dollars } from "tenon/plugin-api/kit/usage-totals";
import type { Slot } from "tenon/plugin-api/ui";
import type { Facts } from "../wire.ts";
import { call, sessionPath } from "./api.ts";
import { Composer } from "./composer.tsx";
import { Conversation, useConversation } from "./conversation.ts";
import { Dialog } from "./dialog.tsx";
import { attempt, chatLink, messageOf, refresh, toast } from "./hooks.ts";
import { ConfirmDelete, Empty, Header, IconButton, Modal } from "./parts.tsx";
import { Scroller } from "./scroller.tsx";
import { Viewed } from "./views.tsx";

/** The permission mode has a button of its own. */
const placedIn = (wanted: Slot, facts: Facts | undefined): VNode[] =>
  (facts?.placed ?? [])
    .filter(({ slot, name }) => slot === wanted && name !== "mode")
    .map(({ name, view }) => <Viewed key={name} view={view} />);

function Rename({ id, title, onClose }: { id: string; title: string; onClose: () => void }): VNode {
  const rename = (form: HTMLFormElement): void =>
    attempt(call(`PATCH ${sessionPath(id)}`, { name: new FormData(form).get("name") }).then(refresh));
  return (
    <Modal title="Rename the session" onClose={onClose}>
      <form method="dialog" class="buttons" onSubmit={({ currentTarget }) => rename(currentTarget)}>
        <input
          name="name"
          aria-label="Name"
          defaultValue={title}
          autocomplete="off"
          onFocus={({ currentTarget }) => currentTarget.select()}
        />
        <button class="button primary">Save</button>
        <button class="button" type="button" onClick={onClose}>
          Cancel
        </button>
      </form>
    </Modal>
  );
}

function ChatHeader({ conversation }: { conversation: Conversation }): VNode {
  const { id, path, state } = conversation;
  const [asking, setAsking] = useState<"name" | "delete">();
  const close = (): void => setAsking(undefined);
  async function remove(): Promise<void> {
    conversation.disconnect();
    await call(`DELETE ${path}`).catch((error: unknown) => {
      conversation.connect();
      throw error;
    });
    localStorage.removeItem(`tenon.draft.${id}`);
    location.replace("#/");
    refresh();
  }
  if (!state?.title) return <Header title={state ? "New session" : ""} />;
  return (
    <Header title={state.title}>
      {state.facts && (
        <span class="facts">
          {Math.round(state.facts.contextUsed * 100)}% of context
          {state.facts.cost > 0 && ` · ${dollars(state.facts.cost)}`}
        </span>
      )}
      <IconButton icon="edit" label="Rename" onClick={() => setAsking("name")} />
      <IconButton icon="trash" label="Delete the session" onClick={() => setAsking("delete")} />
      {asking === "name" && <Rename id={id} title={state.title} onClose={close} />}
      {asking === "delete" && <ConfirmDelete name={state.title} onDelete={() => attempt(remove())} onClose={close} />}
    </Header>
  );
}

function Dock({ conversation, facts }: { conversation: Conversation; facts: Facts }): VNode {
  const { dialog, steering, followUp } = facts;
  const answer = (given: object): void => attempt(call(`POST ${conversation.path}/dialogs/${dialog?.id}`, given));
  return (
    <>
      <div class="placed">{!dialog && placedIn("above", facts)}</div>
      {dialog && <Dialog key={dialog.id} dialog={dialog} onAnswer={answer} />}
      <ul class="queue" aria-label="Waiting messages">
        {steering.map((text) => (
          <li>
            <b>Steering</b> {text}
          </li>
        ))}
        {followUp.map((text) => (
          <li>
            <b>Queued</b> {text}
          </li>
        ))}
      </ul>
      <Composer key={conversation.id} conversation={conversation} facts={facts} />
      <div class="status">
        {placedIn("below", facts)}
        {placedIn("status", facts)}
      </div>
    </>
  );
}

/** Beside the conversation where there is room, and otherwise folded above the draft. */
function Pane({ facts }: { facts: Facts }): VNode {
  const [isWide] = useState(() => matchMedia("(width >= 1240px)").matches);
  const panes = facts.placed.filter(({ slot }) => slot === "pane");
  return (
    <aside class="pane">
      {panes.map(({ name, view }) => {
        const group = typeof view === "object" && view.type === "group" ? view : undefined;
        return (
          <details key={name} open={isWide}>
            <summary>
              <b>{group?.title ?? name}</b> {name === "tasks" && <a href="#/tasks">Graph</a>}
            </summary>
            <Viewed view={group ? { type: "group", children: group.children } : view} />
          </details>
        );
      })}
    </aside>
  );
}

const Welcome = (): VNode => (
  <Empty title="What shall we work on?">
    <p class="hints">
      <span>
        <kbd>/</kbd> commands
      </span>
      <span>
        <kbd>@</kbd> files
      </span>
      <span>
        <kbd>!</kbd> shell
      </span>
    </p>
  </Empty>
);

export function Chat({ id }: { id: string }): VNode {
  const held = useRef<Conversation>(null);
  if (held.current?.id !== id && location.hash === chatLink(id)) held.current = new Conversation(id);
  const conversation = (held.current ??= new Conversation(id));
  useConversation(conversation);
  const { state, items, problem, isMissing, epoch } = conversation;
  const facts = state?.facts;
  useEffect(refresh, [state?.title, facts?.isBusy, facts?.dialog?.id]);
  // One that had no prompt was never stored.
  useEffect(() => {
    if (isMissing && !state) toast("That session is not stored, so this is a new one.");
    if (isMissing && !state?.title) location.replace("#/");
  }, [isMissing]);
  if (isMissing)
    return (
      <>
        <Header title="" />
        <Empty title="This session is gone" />
      </>
    );
  return (
    <>
      <ChatHeader conversation={conversation} />
      <div class="chat">
        {state && items.length === 0 ? <Welcome /> : <Scroller key={epoch} conversation={conversation} />}
        {facts && <Pane facts={facts} />}
        <div class="dock">
          {problem && (
            <p class="banner" role="status">
              {problem} Reconnecting…
            </p>
          )}
          {facts && <Dock conversation={conversation} facts={facts} />}
          {state?.whyReadOnly && (
            <p class="banner">
              You can only read this session. {state.whyReadOnly}{" "}
              <button class="button" onClick={() => conversation.connect()}>
                Try again
              </button>
            </p>
          )}
        </div>
      </div>
    </>
  );
}

export function NewChat(): VNode {
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    const stop = new AbortController();
    if (problem) return undefined;
    call<{ id: string }>("POST /api/sessions", undefined, stop.signal).then(
      ({ id }) => location.replace(chatLink(id)),
      (error) => stop.signal.aborted || setProblem(messageOf(error)),
    );
    return () => stop.abort();
  }, [problem]);
  return (
    <>
      <Header title="New session" />
      {problem && (
        <Empty title="A session cannot start">
          <p class="text">{problem}</p>
          <button class="button" onClick={() => setProblem(undefined)}>
            Try again
          </button>
        </Empty>
      )}
    </>
  );
}
