import { AsyncParallelHook, AsyncSeriesBailHook, AsyncSeriesWaterfallHook } from "tapable";
import { messageOf, type Hook, type Host, type Refusal } from "tenon/plugin-api";
import type { Owner } from "./layer.ts";

export type AnyHook = Hook<"notify" | "transform" | "guard", unknown>;
export type Fire = (payload: unknown) => Promise<unknown>;

interface Tap {
  readonly owner: Owner;
  readonly call: (payload: unknown) => unknown;
}

const HOOK_CLASSES = { notify: AsyncParallelHook, transform: AsyncSeriesWaterfallHook, guard: AsyncSeriesBailHook };
const STAGES = { pre: -1, post: 1 };

/** Builds a hook from its listeners. tapable cannot remove a tap, so any change means a new hook. */
export function compileHook({ kind, name }: AnyHook, taps: readonly Tap[], host: Host): Fire {
  const hook = new (HOOK_CLASSES[kind] as typeof AsyncSeriesBailHook<[unknown], unknown>)(["payload"]);
  for (const { owner, call } of taps.toSorted((a, b) => a.owner.position - b.owner.position)) {
    const stage = owner.manifest.order ? STAGES[owner.manifest.order] : 0;
    hook.tapPromise({ name: owner.name, stage }, async (payload) => {
      try {
        const result = await call(payload);
        if (kind === "guard") return asRefusal(result, owner);
        return kind === "transform" ? asReplacement(result, payload) : undefined;
      } catch (error) {
        const problem = `Plugin ${owner.name} failed in ${name}: ${messageOf(error)}`;
        if (kind === "guard") return { reason: problem, plugin: owner.name };
        host.warn(problem, error);
        return undefined;
      }
    });
  }
  // tapable generates code at a hook's first call, which a lone listener can do without.
  const only = hook.taps.length === 1 ? (hook.taps[0]?.fn as Fire) : undefined;
  if (!only) return (payload) => hook.promise(payload);
  return kind === "transform" ? async (payload) => (await only(payload)) ?? payload : only;
}

const shapeOf = (value: unknown): string => (Array.isArray(value) ? "array" : typeof value);

/** A payload of another shape would fail later, far from the plugin that is at fault. */
function asReplacement(result: unknown, payload: unknown): unknown {
  if (result === undefined || result === null) return undefined;
  if (shapeOf(result) === shapeOf(payload)) return result;
  throw new Error(
    `it must return a new ${shapeOf(payload)} or nothing, but returned a value of type ${shapeOf(result)}.`,
  );
}

/** Plugins are not type-checked when they load, so any other answer than "nothing" refuses. */
function asRefusal(result: unknown, owner: Owner): (Refusal & { plugin: string }) | undefined {
  if (result === undefined || result === null) return undefined;
  const { reason, remedy } = typeof result === "string" ? { reason: result } : (result as Partial<Refusal>);
  return {
    reason: reason ?? `its guard returned ${JSON.stringify(result)}, and only returning nothing allows a call`,
    ...(remedy !== undefined && { remedy }),
    plugin: owner.name,
  };
}
