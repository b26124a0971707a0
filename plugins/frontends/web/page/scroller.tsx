import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Conversation } from "./conversation.ts";
import { attempt, useListener } from "./hooks.ts";
import { Row } from "./items.tsx";
import { Icon, IconButton } from "./parts.tsx";

const NEAR_PX = 40;

/** The items. It follows their end until the user scrolls away, and fetches earlier ones as they near the top. */
export function Scroller({ conversation }: { conversation: Conversation }): VNode {
  const { items, hasEarlier, path, state } = conversation;
  const [box, log, earlier] = [
    useRef<HTMLDivElement>(null),
    useRef<HTMLDivElement>(null),
    useRef<HTMLButtonElement>(null),
  ];
  const place = useRef({ isAtEnd: true, top: 0, height: 0 }).current;
  const [isAway, setAway] = useState(false);

  function follow(isAtEnd: boolean): void {
    place.isAtEnd = isAtEnd;
    setAway(!isAtEnd);
    if (isAtEnd) box.current?.scrollTo({ top: box.current.scrollHeight });
  }

  function onScroll({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void {
    const isNearEnd = scrollHeight - scrollTop - clientHeight < NEAR_PX;
    if (isNearEnd ? scrollTop > place.top : scrollTop < place.top) follow(isNearEnd);
    place.top = scrollTop;
  }

  useListener(window, "sent", () => follow(true));
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => place.isAtEnd && follow(true));
    for (const { current } of [box, log]) if (current) observer.observe(current);
    return () => observer.disconnect();
  }, []);
  // What is added above must not move what the user is reading.
  useLayoutEffect(() => {
    if (box.current && !place.isAtEnd) box.current.scrollTop += box.current.scrollHeight - place.height;
  }, [items[0]?.id]);
  useEffect(() => {
    const load = ([entry]: IntersectionObserverEntry[]): void => {
      if (entry?.isIntersecting) attempt(conversation.loadEarlier());
    };
    const observer = new IntersectionObserver(load, { root: box.current, rootMargin: "600px" });
    if (earlier.current) observer.observe(earlier.current);
    return () => observer.disconnect();
  }, [items[0]?.id, hasEarlier]);
  useEffect(() => {
    if (place.isAtEnd) conversation.trim();
  }, [items.length]);
  if (!place.isAtEnd) place.height = box.current?.scrollHeight ?? 0;

  const { isBusy, phase, dialog } = state?.facts ?? {};
  return (
    <div class="scroller" ref={box} onScroll={({ currentTarget }) => onScroll(currentTarget)}>
      <div class="log" ref={log} role="log" aria-label="Conversation">
        {hasEarlier && (
          <button class="more" ref={earlier} onClick={() => attempt(conversation.loadEarlier())}>
            Earlier messages
          </button>
        )}
        {items.map((item) => (
          <Row key={item.id} item={item} path={path} />
        ))}
        {isBusy && !dialog && (
          <div class="working">
            <Icon name="busy" /> {phase ?? "Working"}
          </div>
        )}
      </div>
      <div class="to-end">
        {isAway && <IconButton icon="down" label="Go to the end" onClick={() => follow(true)} />}
      </div>
    </div>
  );
}
