import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "./api.ts";

/** Browsers give an origin about 5 MB. */
const MAX_STORED = 500_000;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Says something for a moment, at the top of the page. */
export const toast = (text: string): void => void dispatchEvent(new CustomEvent("toast", { detail: text }));

/** For a handler of the user's action: a failure is shown to them. */
export const attempt = (work: Promise<unknown>): void => void work.catch((error) => toast(messageOf(error)));

/** Has everything that is polled load again now. */
export const refresh = (): void => void dispatchEvent(new Event("refresh"));

export function useListener<E extends Event>(target: EventTarget, type: string, listener: (event: E) => void): void {
  useLayoutEffect(() => {
    target.addEventListener(type, listener as EventListener);
    return () => target.removeEventListener(type, listener as EventListener);
  });
}

/** The JSON at `path`, asked for again every `everyMs`. The last answer stays until the next one comes. */
export function useLoaded<T>(path: string | undefined, everyMs?: number): { data?: T; error?: string } {
  const [loaded, setLoaded] = useState<{ data?: T; error?: string }>({});
  const [round, setRound] = useState(0);
  const again = (): void => setRound((count) => count + 1);
  useListener(window, "refresh", () => everyMs !== undefined && again());
  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    async function load(): Promise<void> {
      const next = await call<T>(`GET ${path}`, undefined, stop.signal).then(
        (data) => ({ data, error: undefined }),
        (error) => ({ error: messageOf(error) }),
      );
      if (stop.signal.aborted) return;
      setLoaded((last) => ({ ...last, ...next }));
      if (everyMs) timer = window.setTimeout(again, document.hidden ? everyMs * 3 : everyMs);
    }
    if (path) void load();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path, round]);
  return loaded;
}

/** State that outlasts the page. If the key changes, the value moves with it. */
export function useStored(key: string): [string, (value: string) => void] {
  const [value, setValue] = useState(() => localStorage.getItem(key) ?? "");
  const last = useRef(key);
  useLayoutEffect(() => {
    localStorage.removeItem(last.current);
    last.current = key;
    if (value !== "" && value.length <= MAX_STORED) localStorage.setItem(key, value);
  }, [key, value]);
  return [value, setValue];
}

export const chatLink = (id: string): string => `#/chat/${encodeURIComponent(id)}`;

export const isTouch = (): boolean => matchMedia("(pointer: coarse)").matches;
