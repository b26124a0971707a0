import type { LineOutput } from "tenon/plugin-api/kit/json-lines";
import type { RpcEvent, RpcResponse } from "tenon/plugin-api/rpc";

/** The records that go to the client. */
export class Wire {
  readonly #output: LineOutput;
  #held: RpcEvent[] | undefined;

  constructor(output: LineOutput) {
    this.#output = output;
  }

  emit(event: RpcEvent): void {
    if (this.#held) this.#held.push(event);
    else this.#output.print(JSON.stringify(event));
  }

  /** Keeps events back until the next response, so that a prompt is accepted before its run is heard of. */
  hold(): void {
    this.#held ??= [];
  }

  respond(response: RpcResponse): void {
    this.#output.print(JSON.stringify(response));
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const event of held) this.emit(event);
  }
}
