import { definePlugin, defineSetting, Settings, type Scope } from "tenon/plugin-api";
import { RequestGuard, Session, UserInput } from "tenon/plugin-api/agent";
import { ToolResult } from "tenon/plugin-api/tools";

const MaxRepeats = defineSetting<number>("maxRepeatedFailures");

interface Failures {
  /** By the call's name and input. */
  readonly counts: Map<string, number>;
  /** The calls that have succeeded since the first failure. */
  readonly succeeded: Set<string>;
  /** The tool whose call has reached the limit. */
  stuck?: string;
}

export default definePlugin((ctx) => {
  const bySession = new WeakMap<Session, Failures>();
  const forget = (scope: Scope): void => void bySession.delete(scope.use(Session));

  ctx.on(UserInput, (_input, scope) => forget(scope));

  ctx.on(ToolResult, ({ call, output }, scope) => {
    if (call.signal.aborted) return undefined;
    const known = bySession.get(scope.use(Session));
    if (!known && !output.isError) return undefined;
    const failures = known ?? { counts: new Map<string, number>(), succeeded: new Set<string>() };
    bySession.set(scope.use(Session), failures);
    const key = `${call.name} ${JSON.stringify(call.input)}`;
    if (!output.isError) {
      // Running a failing test again after a change is work, not a loop.
      // But a call that was already made changes nothing more by being repeated.
      if (call.effects.some(({ kind }) => kind !== "read") && !failures.succeeded.has(key)) failures.counts.clear();
      failures.succeeded.add(key);
      return undefined;
    }
    const count = (failures.counts.get(key) ?? 0) + 1;
    failures.counts.set(key, count);

    const limit = scope.use(Settings).get(MaxRepeats);
    if (count >= limit) failures.stuck = call.name;
    if (count < Math.max(2, limit / 2)) return undefined;
    const warning = `[This exact call has now failed ${count} times. Try something else: at ${limit} the run is stopped.]`;
    return { call, output: { ...output, text: `${output.text}\n${warning}` } };
  });

  ctx.on(RequestGuard, (_request, scope) => {
    const tool = bySession.get(scope.use(Session))?.stuck;
    if (tool === undefined) return undefined;
    forget(scope);
    return {
      reason: `the model made the same failing ${tool} call ${scope.use(Settings).get(MaxRepeats)} times.`,
      remedy: "Continue with -c and tell it what to do differently.",
    };
  });
});
