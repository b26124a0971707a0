import type { Scope, Undo } from "tenon/plugin-api";
import type { Session } from "tenon/plugin-api/agent";
import { PromptSections } from "tenon/plugin-api/prompt";
import { Tools, type ToolContext, type ToolOutput } from "tenon/plugin-api/tools";
import { instructionsOf, textIn, type ChatRequest, type ClientMessage, type ClientTool } from "./request.ts";

/** After this the run is stopped. A later answer still counts, as part of the client's history. */
const RESULT_WAIT_MS = 30 * 60_000;

/** What the client adds to a session: its instructions, and tools that wait for its next request. */
export class ClientSide {
  /** Called when a call starts to wait. */
  onWaiting: (() => void) | undefined;
  /** Whether a request is being answered. */
  isAnswering = false;
  /** The digest of the conversation in the last request. */
  asked = "";
  readonly #session: Session;
  readonly #waiting = new Map<string, (output: ToolOutput) => void>();
  #instructions = "";
  #tools = { json: "[]", undos: [] as Undo[] };

  constructor(session: Session) {
    this.#session = session;
    session.scope.contribute(PromptSections, "client", { order: 90, text: () => this.#instructions || undefined });
  }

  get waitingIds(): string[] {
    return [...this.#waiting.keys()];
  }

  adopt(request: ChatRequest): void {
    this.#instructions = instructionsOf(request);
    const tools = request.tool_choice === "none" ? [] : (request.tools ?? []);
    const json = JSON.stringify(tools);
    if (json === this.#tools.json) return;
    for (const undo of this.#tools.undos) undo();
    this.#tools = { json, undos: tools.map((tool) => this.#offer(tool, this.#session.scope)) };
  }

  /** Ends every waiting call, with its result among `messages` or else an error. */
  deliver(messages: readonly ClientMessage[]): void {
    for (const [id, settle] of this.#waiting) {
      const result = messages.find((message) => message.tool_call_id === id);
      settle(result ? { text: textIn(result) } : { text: "The client sent no result.", isError: true });
    }
  }

  #offer({ function: { name, description, parameters } }: ClientTool, scope: Scope): Undo {
    return scope.contribute(Tools, name, {
      description: description || name,
      input: { ...parameters, type: "object" },
      exposure: "model-only",
      effects: () => [],
      run: (_, context) => this.#wait(context),
    });
  }

  #wait({ callId, signal }: ToolContext): Promise<ToolOutput> {
    return new Promise((resolve) => {
      const timer = setTimeout(() => void this.#session.abort(), RESULT_WAIT_MS).unref();
      const stop = (): void => settle({ text: "The client sent no result.", isError: true });
      const settle = (output: ToolOutput): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", stop);
        this.#waiting.delete(callId);
        resolve(output);
      };
      signal.addEventListener("abort", stop);
      this.#waiting.set(callId, settle);
      this.onWaiting?.();
    });
  }
}
