// Runs inside the isolate. The function is sent as text, so it may use nothing from outside its own body.
import type { HostCall } from "./guest.ts";

type Task = string | { readonly task: string; readonly name?: string };
type Step = Task | ((previous?: unknown) => unknown);

/** A script's `agents`. */
export function guestAgents(call: HostCall): object {
  const answers = new Map<string, unknown>();
  let [phase, count] = ["", 0];

  async function run(given: Task, options?: object): Promise<unknown> {
    const task = typeof given === "string" ? { task: given, ...options } : given;
    const name = (phase && `${phase}.`) + (task?.name ?? `agent${++count}`);
    const answer = await call("agent", { ...task, name });
    answers.set(name, answer);
    return answer;
  }

  async function take(step: Step, previous?: unknown): Promise<unknown> {
    if (step instanceof Promise) return step;
    return typeof step === "function" ? step(previous) : run(step);
  }

  async function parallel(steps: readonly Step[]): Promise<unknown[]> {
    const started = steps.map((step) => take(step));
    // One failure must not cancel work that is being paid for.
    await Promise.allSettled(started);
    return Promise.all(started);
  }

  return {
    run,
    parallel,
    async series(steps: readonly Step[]) {
      const results: unknown[] = [];
      for (const step of steps) results.push(await take(step, results.at(-1)));
      return results;
    },
    async phase(name: string, work: Step | readonly Step[]) {
      if (phase) throw new Error(`The phase "${phase}" is still running. Await it before "${name}".`);
      phase = name;
      try {
        return await (Array.isArray(work) ? parallel(work) : take(work as Step));
      } finally {
        phase = "";
      }
    },
    result(name: string) {
      if (answers.has(name)) return answers.get(name);
      throw new Error(`No agent "${name}" has answered. These have: ${[...answers.keys()].join(", ") || "none"}.`);
    },
    results: (of?: string) =>
      Object.fromEntries(
        [...answers].flatMap(([name, answer]) => {
          const prefix = of === undefined ? "" : `${of}.`;
          return name.startsWith(prefix) ? [[name.slice(prefix.length), answer]] : [];
        }),
      ),
  };
}
