// One attempt's line to its coordinator.
import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { TenonError, type Scope } from "tenon/plugin-api";
import { unlessAbandoned } from "tenon/plugin-api/kit/abandon";
import { randomHex } from "tenon/plugin-api/kit/ids";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { inPieces, type Piece, type PieceReply } from "../pieces.ts";
import type { Answer, Batch, Calls, Envelope, EnvelopeReply, InputOf, Ticket } from "../protocol.ts";
import type { ActivityContext, Temporal } from "../sdk.ts";

const RETRY_MS = 500;

export class Link {
  /** Aborts when the job is to stop. Unless the link is also lost, what was done can still be reported. */
  readonly stop: AbortSignal;
  readonly #stopper = new AbortController();
  readonly #loser = new AbortController();
  readonly #temporal: Temporal;
  readonly #ticket: Ticket;
  readonly #attempt: number;
  readonly #scope: Scope;
  #calls = 0;

  constructor(temporal: Temporal, ticket: Ticket, activity: ActivityContext, scope: Scope) {
    this.#temporal = temporal;
    this.#ticket = ticket;
    this.#attempt = ticket.attemptsBefore + activity.info.attempt;
    this.#scope = scope;
    this.stop = AbortSignal.any([activity.cancellationSignal, this.lost, this.#stopper.signal]);
    addAbortListener(activity.cancellationSignal, () => {
      const { cancelRequested, workerShutdown } = activity.cancellationDetails ?? {};
      if (!cancelRequested && !workerShutdown) this.#lose("It has moved on without this worker.");
    });
  }

  get lost(): AbortSignal {
    return this.#loser.signal;
  }

  /** All that leaves this machine for Temporal passes here, and loses its keys. */
  async call<Name extends keyof Calls>(
    name: Name,
    input: InputOf<Name>,
    batch?: Batch,
  ): Promise<ReturnType<Calls[Name]>> {
    const text = JSON.stringify(redacted(this.#scope, { name, input, batch }));
    const { value, error, isStored }: Answer = JSON.parse(
      await inPieces(this.#calls++, text, (piece) => this.#send(piece)),
    );
    if (!error) return value as ReturnType<Calls[Name]>;
    const failure = new TenonError(error.message, { code: error.code });
    throw isStored ? failure : this.fail(failure);
  }

  /** Stops a job whose work cannot be saved. Its thread would take the error for a tool's or the model's, and go on. */
  fail(error: unknown): unknown {
    this.#stopper.abort(error);
    return error;
  }

  async #send(piece: Piece): Promise<PieceReply> {
    const envelope = { ...piece, job: this.#ticket.job, attempt: this.#attempt };
    for (;;) {
      const reply = await this.#deliver(
        envelope,
        AbortSignal.any([this.lost, AbortSignal.timeout(this.#ticket.timeoutMs)]),
      );
      if (reply === "gone") this.#lose("It has moved on without this worker.");
      if (reply === undefined) this.#lose("Its coordinator does not answer.");
      this.lost.throwIfAborted();
      if (typeof reply === "object") return reply;
    }
  }

  /** Nothing if no answer came in time. It outlasts a short outage of the server. */
  async #deliver(envelope: Envelope, deadline: AbortSignal): Promise<EnvelopeReply | undefined> {
    const { coordinator: taskQueue, timeoutMs: workflowExecutionTimeout } = this.#ticket;
    for (; !deadline.aborted; await sleep(RETRY_MS)) {
      const options = {
        taskQueue,
        workflowExecutionTimeout,
        workflowId: `tenon/calls/${randomHex(24)}`,
        args: [envelope],
      };
      const sent: Promise<EnvelopeReply> = this.#temporal.client.workflow.execute("tenonCall", options);
      const reply = await unlessAbandoned(sent, deadline, 0).catch(() => undefined);
      if (reply) return reply;
    }
    return undefined;
  }

  #lose(reason: string): void {
    this.#loser.abort(new Error(reason));
  }
}
