import { cardOf, overwritten } from "tenon/plugin-api/kit/rendering";
import { textOf } from "tenon/plugin-api/kit/text";
import type { ToolCall, ToolResultMessage } from "tenon/plugin-api/messages";
import { ToolRenderers, type View } from "tenon/plugin-api/views";
import { narrower, type Look } from "../draw/look.ts";
import { clip, hang, singleRow, wrap } from "../draw/rows.ts";
import { viewRows } from "../draw/views.ts";
import { Block, shortened } from "./block.ts";

type Call = Pick<ToolCall, "name" | "arguments">;

const LIVE_ROWS = 5;
const DIFF_ROWS = 20;
/** A command that took less is not worth a note of its time. */
const SLOW_MS = 2000;

export class ToolCard extends Block {
  override isLive = true;
  hasStarted = false;
  readonly #call: Call;
  /** The user's own command shows all of its output. */
  readonly #byUser: boolean;
  #output = "";
  #result: ToolResultMessage | undefined;
  #durationMs = 0;

  constructor(call: Call, byUser = false) {
    super();
    this.#call = call;
    this.#byUser = byUser;
  }

  get name(): string {
    return this.#call.name;
  }

  get text(): string {
    const { content = [], details } = this.#result ?? {};
    return [
      this.name,
      ...Object.values(this.#call.arguments).map((value) =>
        typeof value === "string" ? value : JSON.stringify(value),
      ),
      textOf(content),
      details?.diff,
    ].join("\n");
  }

  progress(output: string): void {
    this.hasStarted = true;
    this.#output = output;
    this.changed();
  }

  finish(result: ToolResultMessage | undefined, durationMs = 0): void {
    this.#result = result;
    this.#durationMs = durationMs;
    this.#output = "";
    this.isLive = false;
    this.changed();
  }

  protected draw(look: Look): string[] {
    const { paint, width } = look;
    const { summary, body } = cardOf(this.#call, this.#result, look.assets.contribution(ToolRenderers, this.name));
    const mark = this.#result
      ? this.#result.isError
        ? paint.error("✗")
        : paint.success("●")
      : this.hasStarted
        ? paint.accent("○")
        : paint.dim("○");
    const name = this.#byUser ? paint.bashMode("!") : paint.bold(singleRow(this.name));
    const took = this.#durationMs >= SLOW_MS ? paint.dim(` ${Math.round(this.#durationMs / 1000)}s`) : "";
    const title = `${name} ${singleRow(summary)}${took}`;
    const rows = this.#body(body, summary, narrower(look, 5));
    const gutter = `  ${paint.border("│")} `;
    return [
      ...hang(look.details ? wrap(title, width - 3) : [clip(title, width - 3)], `${mark} `),
      ...hang(rows, gutter, gutter),
    ];
  }

  #body(body: View | undefined, summary: string, look: Look): readonly string[] {
    const muted = (text: string): string[] =>
      text.trim() ? viewRows({ type: "text", tone: "muted", text }, look) : [];
    if (this.#output) return muted(overwritten(this.#output.slice(-4 * LIVE_ROWS * look.width))).slice(-LIVE_ROWS);
    const rows = body ? viewRows(body, look, summary) : look.details ? muted(textOf(this.#result?.content ?? [])) : [];
    // The summary is one line, so a script is shown whole only here.
    const { command } = this.#call.arguments;
    if (look.details && typeof command === "string" && command !== summary)
      rows.unshift(...viewRows({ type: "code", language: "bash", text: command }, look));
    if (this.#byUser || !rows.some(Boolean)) return rows.some(Boolean) ? rows : [];
    const isOutput = typeof body === "string" || body?.type === "text";
    return isOutput ? shortened(rows, 2, 3, look) : shortened(rows, DIFF_ROWS, 0, look);
  }
}
