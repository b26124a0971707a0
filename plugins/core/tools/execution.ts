import { explain, messageOf, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { withRealPaths } from "tenon/plugin-api/kit/real-effects";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { redacted } from "tenon/plugin-api/kit/redacted";
import type { ToolCall } from "tenon/plugin-api/messages";
import {
  ToolGuard,
  ToolResult,
  WriteWrappers,
  type CallResult,
  type Effect,
  type ExecuteOptions,
  type ToolOutput,
  type VettedCall,
} from "tenon/plugin-api/tools";
import { failClosed, overlap, UNKNOWN } from "./effects.ts";
import { discardUnlessNamed, recordStart, resultMessage } from "./journal.ts";
import { prepareCall, type Offered, type PreparedCall } from "./prepare.ts";

/** How long a tool may take to stop once it is aborted. */
const ABORT_GRACE_MS = 5000;

const failure = (text: string): ToolOutput => ({ text, isError: true });

/** Plugins are not type-checked when they load, and a result that cannot be logged would end the run. */
function checked(output: ToolOutput | undefined, author: string): ToolOutput {
  if (typeof output?.text !== "string") return failure(`${author} is at fault: the output must be { text }.`);
  try {
    JSON.stringify(output.details);
    return output;
  } catch (error) {
    return failure(`${author} is at fault: the output's details are not JSON (${messageOf(error)}).`);
  }
}

/** What a hook hid from the text must not reach a script by the value. */
function valueOf(raw: ToolOutput, hooked: ToolOutput | undefined): unknown {
  if (raw.value === undefined || hooked?.value !== raw.value) return hooked?.value;
  return typeof hooked.text === "string" && hooked.text.includes(raw.text) ? raw.value : undefined;
}

/** The earlier calls whose results are not recorded yet. Each leaves the map before its promise settles. */
type Running = ReadonlyMap<Execution, Promise<unknown>>;

/** One call, from its arguments to its recorded result. */
export class Execution {
  readonly #call: ToolCall;
  readonly #options: ExecuteOptions;
  readonly #scope: Scope;
  readonly #session: Session;
  readonly #names: { toolCallId: string; toolName: string; parentToolCallId?: string; byUser?: boolean };
  #input: ToolCall["arguments"];
  #effects: readonly Effect[] = [];
  #finished = false;

  constructor(call: ToolCall, options: ExecuteOptions) {
    this.#call = call;
    this.#input = call.arguments;
    this.#options = options;
    this.#scope = options.scope;
    this.#session = options.scope.use(Session);
    this.#names = {
      toolCallId: call.id,
      toolName: call.name,
      ...(options.parentCallId && { parentToolCallId: options.parentCallId }),
      ...(options.byUser && { byUser: true }),
    };
  }

  /**
   * Waits for the earlier calls that this one overlaps, then asks the guards. Resolves to the call if
   * it may run, or else to the output that stands in for it.
   */
  async vet(offered: Offered, running: Running): Promise<PreparedCall | ToolOutput> {
    let prepared: PreparedCall;
    try {
      prepared = await prepareCall(this.#call, offered, this.#scope, this.#options.byUser);
      this.#input = prepared.input;
      this.#effects = await this.#awaitTurn(prepared.tool.effects?.(prepared.input, this.#scope) ?? UNKNOWN, running);
    } catch (error) {
      return failure(explain(error));
    }
    const { signal } = this.#options;
    const refused = signal.aborted
      ? undefined
      : (failClosed(this.#effects, this.#scope) ?? (await this.#scope.guard(ToolGuard, this.#vetted())));
    if (signal.aborted) return failure("Not run: the run was interrupted before this call started.");
    return refused ? { ...failure(`Refused by ${refused.plugin}: ${refused.reason}`), details: { refused } } : prepared;
  }

  async complete(verdict: PreparedCall | ToolOutput): Promise<CallResult> {
    const startedAt = Date.now();
    const outputFile = "tool" in verdict ? recordStart(this.#session, this.#call) : undefined;
    this.#session.emit({ type: "tool_execution_start", ...this.#names, args: this.#call.arguments });
    const ended = "tool" in verdict ? await this.#run(verdict, outputFile ?? "") : verdict;
    const wasStopped = ended.isError && this.#options.signal.aborted;
    const raw = wasStopped ? { ...ended, details: { ...ended.details, interrupted: true } } : ended;
    this.#finished = true;

    const { output } = await this.#scope.transform(ToolResult, { call: this.#vetted(), output: raw });
    const message = resultMessage(
      this.#session,
      this.#call,
      output === raw ? raw : checked(output, "A tool.result hook"),
    );
    const isNested = this.#forScript || this.#options.byUser;
    this.#session.append(
      isNested ? { type: "custom", customType: "nested_result", data: message } : { type: "message", message },
    );
    if (outputFile) discardUnlessNamed(outputFile, raw);
    const { content, details, isError } = message;
    this.#session.emit({
      type: "tool_execution_end",
      ...this.#names,
      result: { content, details },
      isError,
      durationMs: Date.now() - startedAt,
    });
    const value = this.#forScript ? valueOf(raw, output) : undefined;
    return value === undefined ? message : { ...message, value: redacted(this.#scope, value) };
  }

  get #forScript(): boolean {
    return this.#options.parentCallId !== undefined;
  }

  #vetted(): VettedCall {
    return {
      id: this.#call.id,
      name: this.#call.name,
      input: this.#input,
      effects: this.#effects,
      signal: this.#options.signal,
      byUser: this.#options.byUser,
    };
  }

  async #awaitTurn(stated: readonly Effect[], running: Running): Promise<readonly Effect[]> {
    // Taken before the paths are resolved, since those calls may make or change links.
    const earlier = [...running];
    const effects = await withRealPaths(stated, this.#scope);
    // A script that starts two commands at once means them to run at once.
    const blockers = earlier.filter(([other]) => overlap(other.#effects, effects, this.#forScript));
    if (blockers.length === 0) return effects;
    await Promise.all(blockers.map(([, done]) => done));
    return this.#awaitTurn(stated, running);
  }

  async #wrapped(work: () => Promise<ToolOutput>): Promise<ToolOutput> {
    if (!this.#effects.some(({ kind }) => kind === "write")) return work();
    let run = work;
    for (const entry of this.#scope.list(WriteWrappers).values()) {
      const [wrap, inner] = [await entry.load(), run];
      run = () => wrap(this.#vetted(), this.#scope, inner);
    }
    return run();
  }

  async #run({ tool, input }: PreparedCall, outputFile: string): Promise<ToolOutput> {
    const { signal } = this.#options;
    const update = (text: string): void => {
      if (this.#finished) return;
      const partialResult = { content: [{ type: "text" as const, text: redacted(this.#scope, text) }] };
      this.#session.emit({
        type: "tool_execution_update",
        ...this.#names,
        args: this.#call.arguments,
        partialResult,
      });
    };
    try {
      const work = async (): Promise<ToolOutput> =>
        tool.run(input, {
          scope: this.#scope,
          signal,
          callId: this.#call.id,
          forScript: this.#forScript,
          outputFile,
          update,
        });
      const output = checked(await unlessAbandoned(this.#wrapped(work), signal, ABORT_GRACE_MS), "The tool's plugin");
      const written = output.isError
        ? []
        : this.#effects.flatMap((effect) => (effect.kind === "write" ? [effect.path] : []));
      return written.length > 0 ? { ...output, details: { ...output.details, written } } : output;
    } catch (error) {
      return failure(signal.aborted ? `Interrupted before it finished: ${explain(error)}` : explain(error));
    }
  }
}
