// Ties a graph to the main session: its reports reach the model, and a headless run waits for its tasks.
import { addAbortListener } from "node:events";
import { Host, TenonError, type Scope } from "tenon/plugin-api";
import { Session, SessionOpened } from "tenon/plugin-api/agent";
import { Args } from "tenon/plugin-api/cli";
import { HeadlessFinishing, type Finishing } from "tenon/plugin-api/headless";
import { oneLine, shortened } from "tenon/plugin-api/kit/text";
import { ChatIdle } from "tenon/plugin-api/live";
import { Tasks, type Report, type TaskGraph, type TaskStatus } from "tenon/plugin-api/tasks";
import { Thread } from "tenon/plugin-api/threads";
import { Executor } from "tenon/plugin-api/tools";
import { Ui } from "tenon/plugin-api/ui";
import { Workspace } from "tenon/plugin-api/workspace";
import { TOOL_NAMES } from "./declarations.ts";
import { keepPane } from "./pane.ts";
import { isUnfinished, lineOf } from "./text.ts";

const NOTICE = "task_report";
const MAX_REPORT = 6000;

const supervised = new WeakSet<TaskGraph>();
/** Those that a headless run has waited for to the end. */
const finished = new WeakSet<TaskGraph>();

export async function graphOf(scope: Scope): Promise<TaskGraph> {
  const graph = await scope.use(Tasks).open(scope);
  if (supervised.has(graph)) return graph;
  supervised.add(graph);
  const session = scope.use(Session);
  const declareTools = (): void => {
    if (graph.list().length > 0) scope.use(Executor).load(scope, TOOL_NAMES);
  };
  declareTools();
  const once = graph.subscribe(() => {
    declareTools();
    if (graph.list().length > 0) once();
  });
  relayReports(graph, session);
  scope.on(HeadlessFinishing, (finishing) => finish(graph, session, finishing));
  scope.on(ChatIdle, () => (underWay(graph, session).length > 0 ? { reason: "Its tasks are under way." } : undefined));
  if (scope.has(Ui)) keepPane(graph, session);
  else warnUnattended(graph, session);
  return graph;
}

const underWay = (graph: TaskGraph, session: Session): TaskStatus[] =>
  graph.list().filter(({ owner, state }) => owner === session.log.id && (state === "running" || state === "waiting"));

const unfinished = ({ length }: readonly unknown[]): string => `${length} unfinished task${length > 1 ? "s" : ""}`;

function howToContinue({ scope, log }: Session): string {
  const isSaved = !(scope.has(Args) && scope.use(Args).has("no-session"));
  return isSaved ? `--session ${log.id} continues the session` : "/tasks in a new session takes a task over";
}

/** With nobody to ask, a worker is refused and goes on without. The user still learns what would have allowed it. */
function warnUnattended(graph: TaskGraph, session: Session): void {
  addAbortListener(session.closing, () => warnOfPause(graph, session));
  const told = new Set<string>();
  session.scope.on(SessionOpened, (thread) => {
    if (!thread.scope.has(Thread) || thread.scope.use(Thread).role !== "worker") return;
    thread.subscribe((event) => {
      const { reason, remedy } = (event.type === "tool_execution_end" && event.result.details?.refused) || {};
      if (!remedy || told.has(remedy)) return;
      told.add(remedy);
      session.scope
        .use(Host)
        .warn(`The ${thread.scope.use(Thread).label} was refused. ${oneLine(reason ?? "", 300)}\n${remedy}`);
    });
  });
}

/** For a run that an error, a signal or its time limit has cut short. */
function warnOfPause(graph: TaskGraph, session: Session): void {
  const left = underWay(graph, session);
  if (left.length > 0 && !finished.has(graph))
    session.scope.use(Host).warn(`This pauses ${unfinished(left)}. ${howToContinue(session)}.`);
}

/** Leaving a session pauses its tasks, which the next one must not hide. */
export async function mentionPaused({ scope }: Session): Promise<void> {
  const paused = (await scope.use(Tasks).read(scope.use(Workspace).root)).list().filter(({ isPaused }) => isPaused);
  if (paused.length === 0) return;
  const text = `Paused with a closed session: ${unfinished(paused)}. /resume that session, or press r in /tasks to take over.`;
  scope.use(Ui).show({ type: "text", tone: "warning", text });
}

/** Progress costs no request. The model is woken when it has something to decide, or the round is over. */
function needsModel({ status, taskId }: Report, graph: TaskGraph): boolean {
  if (status === "completed") return graph.get(taskId).kind === "closing";
  return status !== "sent-back" && status !== "waiting" && graph.get(taskId).state !== "closed";
}

/** A report counts as read once it is in the session's log, so a crash loses none. */
function relayReports(graph: TaskGraph, session: Session): void {
  const tell = (report: Report, wake: boolean): void => {
    const { id: reportId, status, taskId, text } = report;
    if (graph.get(taskId).owner !== session.log.id) return;
    session.tell(
      { customType: NOTICE, content: shortened(text, MAX_REPORT), details: { reportId, status, taskId } },
      { wake },
    );
  };
  for (const report of graph.unread()) tell(report, false);
  graph.subscribe((reports) => {
    for (const report of reports) tell(report, needsModel(report, graph));
  });
  session.subscribe((event) => {
    if (event.type === "message_end" && event.message.role === "custom" && event.message.customType === NOTICE)
      graph.acknowledge(Number(event.message.details?.["reportId"]));
  });
}

async function finish(graph: TaskGraph, session: Session, finishing: Finishing): Promise<Finishing> {
  const { signal, progress } = finishing;
  const mine = (): TaskStatus[] => graph.list().filter(({ owner }) => owner === session.log.id);
  const shown = new Map<string, string>();
  const show = (reports: readonly Report[] = []): void => {
    for (const { text } of reports) progress(oneLine(text, 400));
    for (const task of mine().filter(({ activity }) =>
      /at work$|^waits for its (pull request|condition)/.test(activity),
    )) {
      if (shown.get(task.id) !== task.activity) progress(`${task.id} ${task.title}: ${task.activity}`);
      shown.set(task.id, task.activity);
    }
  };
  show();
  const unsubscribe = graph.subscribe(show);
  // Each side can give the other more to do.
  for (let isQuiet = false; !isQuiet && !signal.aborted;) {
    await graph.settled(signal);
    isQuiet = !session.busy;
    if (!isQuiet) await session.settled();
  }
  unsubscribe();
  if (!signal.aborted) finished.add(graph);
  const left = mine().filter(isUnfinished);
  if (left.length === 0) return { ...finishing, hasContinued: true };
  const failure = new TenonError(
    `Not every task is completed:\n${left.map((task) => lineOf(task, graph)).join("\n")}`,
    {
      code: "tasks_unfinished",
      remedy: `\`tenon tasks show <id>\` says why, and ${howToContinue(session)}.`,
    },
  );
  return { ...finishing, hasContinued: true, failure };
}
