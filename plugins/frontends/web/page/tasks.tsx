// The task graph, drawn from the top down: each task lies below all that it depends on.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TaskState } from "tenon/plugin-api/tasks";
import type { Graph, TaskNode } from "../wire.ts";
import { chatLink, useLoaded } from "./hooks.ts";
import { Empty, Header, Icon, Modal, type IconName } from "./parts.tsx";
import { Markdown, Viewed } from "./views.tsx";

const POLL_MS = 1000;
const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [154, 76, 12, 44];
const ICONS: Partial<Record<TaskState, IconName>> = {
  running: "busy",
  completed: "check",
  failed: "close",
  stopped: "stop",
};

/** Each row is centred, and ordered by where its tasks' dependencies lie, so that few lines cross. */
function layOut(tasks: readonly TaskNode[]): {
  places: Map<string, { x: number; y: number }>;
  width: number;
  height: number;
} {
  const rows = [...Map.groupBy(tasks, ({ depth }) => depth).values()];
  const widthOf = (row: readonly TaskNode[]): number => row.length * (WIDTH + GAP_X) - GAP_X;
  const width = Math.max(...rows.map(widthOf));
  const places = new Map<string, { x: number; y: number }>();
  const pull = ({ dependsOn }: TaskNode): number =>
    dependsOn.reduce((sum, id) => sum + (places.get(id)?.x ?? 0), 0) / (dependsOn.length || 1);
  for (const [depth, row] of rows.entries()) {
    for (const [at, { id }] of row.toSorted((a, b) => pull(a) - pull(b)).entries())
      places.set(id, { x: (width - widthOf(row)) / 2 + at * (WIDTH + GAP_X), y: depth * (HEIGHT + GAP_Y) });
  }
  return { places, width, height: rows.length * (HEIGHT + GAP_Y) - GAP_Y };
}

function Drawing({ graph: { name, tasks }, onOpen }: { graph: Graph; onOpen: (id: string) => void }): VNode {
  const { places, width, height } = layOut(tasks);
  const done = new Set(tasks.filter(({ state }) => state === "completed").map(({ id }) => id));
  function edge(above: string, below: string): VNode | undefined {
    const [from, to] = [places.get(above), places.get(below)];
    const path =
      from &&
      to &&
      `M${from.x + WIDTH / 2} ${from.y + HEIGHT}C${from.x + WIDTH / 2} ${to.y - GAP_Y / 3} ${to.x + WIDTH / 2} ${to.y - GAP_Y / 1.5} ${to.x + WIDTH / 2} ${to.y}`;
    return path ? <path d={path} class={done.has(above) ? "met" : ""} /> : undefined;
  }
  return (
    <section class="panel">
      <h2>
        {name ? `Run ${name}` : "Task graph"}{" "}
        <small>
          {done.size} of {tasks.length} done
        </small>
      </h2>
      <div class="table">
        <div class="drawing" style={{ width: `${width}px`, height: `${height}px` }}>
          <svg width={width} height={height} aria-hidden>
            {tasks.flatMap(({ id, dependsOn }) => dependsOn.map((above) => edge(above, id)))}
          </svg>
          {tasks.map(({ id, title, state, activity }) => (
            <button
              key={id}
              class={`node ${state}`}
              style={{
                left: `${places.get(id)?.x}px`,
                top: `${places.get(id)?.y}px`,
                width: `${WIDTH}px`,
                height: `${HEIGHT}px`,
              }}
              onClick={() => onOpen(id)}
            >
              <b>{title}</b>
              <small>
                <Icon name={ICONS[state] ?? "circle"} label={state} /> <span>{activity || state}</span>
              </small>
            </button>
          ))}
        </div>
      </div>
    </section>
  );
}

function Details({ task, onClose }: { task: TaskNode; onClose: () => void }): VNode {
  const { id, title, state, activity, branch, question, goalState, summary, checks, thread, owner } = task;
  const items = checks.map(
    ({ command, passed }) =>
      ({ text: command, mark: passed === undefined ? "todo" : passed ? "done" : "failed" }) as const,
  );
  const parts = { "To decide": question, Goal: goalState, "The worker says": summary };
  return (
    <Modal title={title} onClose={onClose}>
      <p class="muted">{[id, state, activity, branch].filter(Boolean).join(" · ")}</p>
      {Object.entries(parts).map(
        ([name, text]) =>
          text && (
            <section>
              <h3>{name}</h3>
              <Markdown text={text} />
            </section>
          ),
      )}
      {items.length > 0 && (
        <section>
          <h3>Checks</h3>
          <Viewed view={{ type: "list", items }} />
        </section>
      )}
      <form method="dialog" class="buttons">
        <a class="button" href={chatLink(owner)}>
          Its session
        </a>
        {thread && (
          <a class="button" href={chatLink(thread)}>
            Watch its thread
          </a>
        )}
        <button class="button primary">Close</button>
      </form>
    </Modal>
  );
}

export function Tasks(): VNode {
  const { data: graphs, error } = useLoaded<Graph[]>("/api/tasks", POLL_MS);
  const [opened, setOpened] = useState<string>();
  const task = graphs?.flatMap(({ tasks }) => tasks).find(({ id }) => id === opened);
  return (
    <>
      <Header title="Tasks" />
      <div class="page">
        {error && <p class="banner">{error}</p>}
        {graphs?.length === 0 && (
          <Empty title="No tasks">
            <p>Ask for work to be split into tasks, or write a plan with /plan.</p>
          </Empty>
        )}
        {graphs?.map((graph) => (
          <Drawing key={graph.name} graph={graph} onOpen={setOpened} />
        ))}
      </div>
      {task && <Details task={task} onClose={() => setOpened(undefined)} />}
    </>
  );
}
