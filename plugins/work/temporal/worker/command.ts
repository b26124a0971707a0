// `tenon worker`: takes jobs from the repository's task queue until it is interrupted.
import { addAbortListener } from "node:events";
import { hostname } from "node:os";
import { codeOf, explain, Host, UsageError, type Scope } from "tenon/plugin-api";
import { Args, Terminal } from "tenon/plugin-api/cli";
import { projectRoot } from "tenon/plugin-api/kit/paths";
import { redacted } from "tenon/plugin-api/kit/redacted";
import { printable } from "tenon/plugin-api/kit/text";
import { Models } from "tenon/plugin-api/models";
import { PROTOCOL, type Ticket } from "../protocol.ts";
import { connect, type Temporal } from "../sdk.ts";
import { queueOf } from "../settings.ts";
import { Clone } from "./clone.ts";
import { runJob } from "./job.ts";
import { Link } from "./link.ts";

/** A heartbeat's answer is how a worker learns of a stop. */
const HEARTBEAT_MS = 1000;

/** What another worker, or a later attempt, may well get past. */
const PASSING = new Set(["git_failed", "other_version"]);

/** The activity. It resolves to false if the coordinator cannot be reached, which queues the job again if it lives. */
async function attempt(
  temporal: Temporal,
  clone: Clone,
  ticket: Ticket,
  say: (text: string) => void,
): Promise<boolean> {
  const { Context, CancelledFailure } = temporal.library("activity");
  const activity = Context.current();
  const link = new Link(temporal, ticket, activity, clone.scope);
  const beat = setInterval(() => activity.heartbeat(), Math.min(HEARTBEAT_MS, ticket.timeoutMs / 4));
  try {
    if (ticket.protocol !== PROTOCOL)
      throw new UsageError(`Its tenon, ${clone.scope.use(Host).version}, cannot work with the coordinator's.`, {
        code: "other_version",
        remedy: "Install the same version on both.",
      });
    await runJob(clone, link, say);
    return true;
  } catch (error) {
    const message = redacted(clone.scope, explain(error));
    say(`A job was given up: ${message}`);
    if (activity.cancellationDetails?.cancelRequested) throw new CancelledFailure("It was stopped.");
    if (link.lost.aborted || activity.cancellationSignal.aborted) return false;
    // A new error, since Temporal would store the stack and the causes of the real one.
    throw temporal.library("client").ApplicationFailure.create({
      message: `On the worker ${hostname()}: ${message}`,
      nonRetryable: !PASSING.has(codeOf(error) ?? ""),
    });
  } finally {
    clearInterval(beat);
  }
}

export async function runWorker(scope: Scope): Promise<void> {
  const [args, { signal, stderr }] = [scope.use(Args), scope.use(Terminal)];
  const slots = Number(args.string("slots") ?? 3);
  if (!Number.isInteger(slots) || slots < 1)
    throw new UsageError("--slots must be a whole number, 1 or more.", { code: "bad_flag" });
  const say = (text: string): void => void stderr.write(`${printable(text)}\n`);
  const clone = new Clone(scope, projectRoot(scope.use(Host).cwd));
  const taskQueue = await queueOf(clone.git);
  // A worker that has no model would take jobs only to fail them.
  await (await scope.load(Models)).select(scope);
  await clone.claim();
  const temporal = await connect(scope, signal, args.string("temporal"));
  const poller = await temporal.createPoller({
    taskQueue,
    activities: { run: (ticket: Ticket) => attempt(temporal, clone, ticket, say) },
    maxConcurrentActivityTaskExecutions: slots,
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    shutdownForceTime: "30s",
  });
  const running = poller.run();
  addAbortListener(signal, () => poller.shutdown());
  say(`Taking jobs from ${taskQueue} at ${temporal.address}, ${slots} at a time.`);
  await running;
  await temporal.client.connection.close();
}
