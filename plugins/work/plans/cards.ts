// /plan shows what would run, under a hash of all of it. /confirm runs exactly that, or nothing.
import { existsSync } from "node:fs";
import { explain, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { Session } from "tenon/plugin-api/agent";
import { resolveTyped } from "tenon/plugin-api/kit/paths";
import type { SlashContext, SlashResult } from "tenon/plugin-api/slash";
import { Ui } from "tenon/plugin-api/ui";
import type { View } from "tenon/plugin-api/views";
import { Workspace } from "tenon/plugin-api/workspace";
import { isWorkflow, load, runOf } from "./launch.ts";
import { newPlan } from "./new-plan.ts";
import { describeResult, runRows, statusOf } from "./report-commands.ts";
import { drive } from "./runs/runner.ts";
import { digestOf } from "./runs/spec.ts";
import type { Run, RunStore } from "./runs/store.ts";
import { PlanSettings } from "./settings.ts";

const SHORTEST_PREFIX = 8;

const pending = new WeakMap<Session, { readonly path: string; readonly hash: string }>();

const refuse = (message: string, remedy?: string): UsageError =>
  new UsageError(message, { code: "not_confirmed", remedy });

async function prepare(scope: Scope, store: RunStore, path: string): Promise<{ run: Run; hash: string }> {
  const { content, text } = load(scope, store, path);
  if (isWorkflow(content)) throw refuse("A workflow is not shown as a card.", "Run it with `tenon plan run`.");
  const run = await runOf(scope, store, content);
  return { run, hash: digestOf([text, run.spec]) };
}

function cardOf({ spec, plan }: Run, path: string, hash: string, typed: string): View {
  const parts = [
    ...(plan?.steps ?? []).map(({ id, kind }) => `${id} (${kind})`),
    ...(plan?.phases ?? []).map(({ id }) => `${id} (planned later)`),
  ];
  const facts = {
    Goal: spec.goal,
    Steps: parts.join(", "),
    Checks: spec.checks.map(({ command }) => `\n  ${command}`).join("") || "none yet",
    Writes: `only in a worktree beside ${spec.root}, from ${spec.baseCommit?.slice(0, 12)}`,
    Network: spec.hosts.join(", ") || "none",
    Models: `${spec.model} works, ${spec.plannerModel} plans, ${spec.reviewerModel} reviews`,
    Profile: `${spec.profile}, to ${spec.intent}`,
    Pack: spec.packs.join(", ") || "none",
    File: path,
    Hash: hash,
  };
  const lines = Object.entries(facts).map(([name, value]) => `${name}: ${value}`);
  return {
    type: "group",
    title: "Plan",
    children: [lines.join("\n"), { type: "text", tone: "accent", text: `Nothing runs until /confirm ${typed}` }],
  };
}

export async function showCard(args: string, { scope, signal }: SlashContext, store: RunStore): Promise<SlashResult> {
  const given = resolveTyped(args, scope.use(Workspace).cwd);
  const isFile = /^\S+\.ya?ml$/i.test(args) || (/\.ya?ml$/i.test(args) && existsSync(given));
  if (!isFile && args) scope.use(Ui).show({ type: "text", tone: "muted", text: "Planning…" });
  const path = isFile ? given : await newPlan(scope, { goal: args, signal });
  const { run, hash } = await prepare(scope, store, path);
  pending.set(scope.use(Session), { path, hash });
  const digits = hash.slice("sha256:".length);
  return {
    view: cardOf(
      run,
      path,
      hash,
      scope.use(Settings).get(PlanSettings).strictConfirm ? digits : digits.slice(0, SHORTEST_PREFIX),
    ),
  };
}

export async function confirm(args: string, { scope }: SlashContext, store: RunStore): Promise<SlashResult> {
  const session = scope.use(Session);
  const card = pending.get(session);
  if (!card) throw refuse("No plan is waiting.", "Show one with /plan.");
  const typed = args.toLowerCase().replace(/^sha256:/, "");
  const shortest = scope.use(Settings).get(PlanSettings).strictConfirm ? 64 : SHORTEST_PREFIX;
  if (typed.length < shortest || !card.hash.startsWith(`sha256:${typed}`))
    throw refuse(`That is not the card's hash. Give at least its first ${shortest} digits.`);
  const { run, hash } = await prepare(scope, store, card.path);
  if (hash !== card.hash)
    throw refuse(
      "The plan, or what it would run with, has changed since its card.",
      `Show it again: /plan ${card.path}`,
    );
  pending.delete(session);
  const ended = follow(run, session, store);
  // The run's last writes need the session's scope, so that waits for them.
  scope.onDispose(() => ended);
  return { view: `Started ${run.id}. /runs shows it.` };
}

async function follow(run: Run, session: Session, store: RunStore): Promise<void> {
  const { scope, closing: signal } = session;
  const ui = scope.use(Ui);
  try {
    const ended = await drive(run, {
      scope,
      store,
      signal,
      onEvent: (_, { stage }) => ui.place("status", run.id, `${run.id} ${stage}`),
    });
    ui.show({
      type: "text",
      tone: ended.result?.status === "completed" ? "success" : "error",
      text: describeResult(ended),
    });
    session.tell({ customType: "run_result", content: describeResult(ended) });
  } catch (error) {
    if (!signal.aborted) ui.show({ type: "text", tone: "error", text: explain(error) });
  }
  if (!signal.aborted) ui.place("status", run.id, undefined);
}

export async function showRuns(id: string, { scope }: SlashContext, store: RunStore): Promise<SlashResult> {
  const run = id ? store.get(id) : undefined;
  if (run) return { view: run.result ? describeResult(run) : (await statusOf(scope, run, store)).text };
  const rows = runRows(store, scope.use(Workspace).root);
  return { view: rows.length > 0 ? { type: "table", rows } : "This project has no runs." };
}
