// What a worker and a coordinator say to each other. The worker always asks, and the coordinator answers.
import type { AssistantMessage } from "tenon/plugin-api/messages";
import type { Model } from "tenon/plugin-api/models";
import type { ProviderError } from "tenon/plugin-api/providers";
import type { Entry } from "tenon/plugin-api/sessions";
import type { Activity, ChecksJob, ThreadJob, ThreadResult } from "tenon/plugin-api/task-executor";
import type { CheckResult } from "tenon/plugin-api/tasks";
import type { Piece, PieceReply } from "./pieces.ts";

/** Raise it when this file changes in a way that the other side would misread. */
export const PROTOCOL = 1;

/** All that the task queue holds of a job. Each attempt asks for the rest, and so gets the newest state. */
export interface Ticket {
  readonly protocol: number;
  readonly job: string;
  /** The task queue on which the coordinator answers. */
  readonly coordinator: string;
  /** How many attempts the job's earlier workflows may have used. */
  readonly attemptsBefore: number;
  readonly timeoutMs: number;
}

export interface Envelope extends Piece {
  readonly job: string;
  readonly attempt: number;
}

/** `later` asks for the same piece again. `gone` means that the job has ended, or has moved on to another attempt. */
export type EnvelopeReply = PieceReply | "later" | "gone";

/** A worktree's state. `commit` is on the remote at `ref`, and leads to all the rest. */
export interface Files {
  readonly ref: string;
  readonly commit: string;
  readonly tree: string;
  readonly head: string;
  readonly hasStrayed: boolean;
  /** The other side of a merge that is under way. */
  readonly merging: string | undefined;
  /** The secret files that were left out. */
  readonly withheld?: readonly string[];
}

export type Job = ThreadJob | ChecksJob;
export type Result = ThreadResult | CheckResult[];

export const isThread = (job: Job): job is ThreadJob => "thread" in job;

export interface Rules {
  readonly deny: readonly string[];
  readonly ask: readonly string[];
}

export interface Assignment {
  readonly job: Job;
  readonly files: Files;
  /** Where this attempt, and no other, pushes its files. Only the attempt's own refs lie beside it. */
  readonly ref: string;
  /** The owning session's, which threads inherit. */
  readonly model: Pick<Model, "provider" | "id" | "thinkingLevel">;
  /** All that a coordinator may set. A worker's own settings say what is allowed there, and these only take from that. */
  readonly settings: {
    readonly orchestrator: { readonly checkTimeoutMs: number };
    readonly permissions?: Rules;
  };
  readonly setUp: { readonly command: string; readonly hosts: readonly string[] } | undefined;
}

/** How a request to the model ended. Without a message, it may have cost anything. */
export interface Settlement {
  readonly request: string;
  readonly message?: AssistantMessage;
  readonly error?: Pick<ProviderError, "kind" | "status"> | undefined;
}

/** All that the coordinator has not acknowledged. Batches may overlap, and arrive in any order. */
export interface Batch {
  readonly serial: number;
  /** At least as new as the entries. */
  readonly files: Files;
  readonly entries: readonly { readonly thread: string; readonly entry: Entry }[];
  readonly settlements: readonly Settlement[];
  readonly activity: Activity | undefined;
}

export interface Admission {
  readonly request: string;
  readonly thread: string;
  readonly model: Pick<Model, "provider" | "id" | "cost" | "maxTokens" | "reasoning">;
  /** Whether it starts a turn, unlike a retry or a summary. */
  readonly isTurn: boolean;
  readonly webSearch: boolean | undefined;
}

/** A tool may need checks before it can answer. They run where its thread is, since all other slots may be taken. */
export type ToolStep = { readonly text: string } | { readonly checks: ChecksJob };

export interface Calls {
  start(input: null): Assignment;
  /** Gives the log of the job's thread, or of one that it starts. */
  open(input: { readonly id: string; readonly role: string; readonly label: string }): Entry[];
  /** Only carries its batch. */
  report(input: null): void;
  /** Refuses, or waits, as the coordinator's budget says. */
  admit(input: Admission): Pick<Model, "maxTokens">;
  tool(input: { readonly name: string; readonly input: Readonly<Record<string, unknown>> }): ToolStep;
  checked(input: CheckResult[]): ToolStep;
  finish(input: Result): void;
}

export type InputOf<Name extends keyof Calls> = Parameters<Calls[Name]>[0];

export type Call = { [Name in keyof Calls]: { name: Name; input: InputOf<Name>; batch?: Batch } }[keyof Calls];

export interface Answer {
  readonly value?: unknown;
  readonly error?: { readonly message: string; readonly code: string };
  /** Whether the call's batch is stored. It may be although the call was refused. */
  readonly isStored: boolean;
}
