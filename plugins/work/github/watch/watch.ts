import { codeOf, explain } from "tenon/plugin-api";
import { FORGE_UNAVAILABLE } from "tenon/plugin-api/forge";
import type { Api } from "../api.ts";
import { failureLogs, type WorkflowRun } from "../checks.ts";
import { describe, getPull } from "../pull-requests.ts";
import { factsOf, newsIn, stallLimit, statusOf, type Facts, type Remark, type Sighting } from "./news.ts";

const MAX_SLOWDOWN = 8;

export interface Clock {
  now(): number;
  /** Rejects when the watch is stopped. */
  sleep(ms: number): Promise<void>;
}

export interface Pace {
  readonly intervalSeconds: number;
  readonly statusIntervalSeconds: number;
}

export interface Report {
  readonly text: string;
  /** Whether it calls for a turn. */
  readonly isNews: boolean;
}

const startOf = (run: WorkflowRun): number => Date.parse(run.run_started_at ?? run.created_at);

/** Follows one pull request. */
export class Watch {
  readonly #api: Api;
  readonly #number: number;
  readonly #clock: Clock;
  readonly #stallLimits = new Map<number, number>();
  #facts: Facts = new Map();
  #last: Sighting | undefined;

  constructor(api: Api, number: number, clock: Clock) {
    this.#api = api;
    this.#number = number;
    this.#clock = clock;
  }

  get status(): string {
    return this.#last ? statusOf(this.#last) : "It has not been read yet.";
  }

  get isOpen(): boolean {
    return this.#last?.pullRequest.state === "open";
  }

  /** Whether CI is running, and can be expected to end. */
  get awaitsCi(): boolean {
    return this.isOpen && this.#last?.pullRequest.ci === "pending" && this.#last.stalled.length === 0;
  }

  /** What has changed since the last look. At the first, earlier comments are no news. */
  async look(): Promise<string[]> {
    const [sighting, previous] = [await this.#sight(), this.#last?.pullRequest];
    const facts = factsOf(sighting, this.#facts);
    const news = newsIn(
      facts,
      previous ? this.#facts : new Map([...facts].filter(([key]) => key.startsWith("remark"))),
    );
    [this.#facts, this.#last] = [facts, sighting];
    const { ci, head } = sighting.pullRequest;
    if (!this.isOpen || ci !== "failed" || (previous?.ci === ci && previous.head === head)) return news;
    const logs = await failureLogs(this.#api, head).catch(explain);
    return [...news, `What CI printed, as data:\n${logs}`];
  }

  /** Ends with the pull request, or with an error that will not pass. Rejects only as the clock does. */
  async *follow({ intervalSeconds, statusIntervalSeconds }: Pace): AsyncGenerator<Report> {
    let [failures, toldAt, toldStatus] = [0, this.#clock.now(), this.status];
    while (this.isOpen) {
      await this.#clock.sleep(intervalSeconds * 1000 * Math.min(2 ** failures, MAX_SLOWDOWN));
      try {
        const news = await this.look();
        failures = 0;
        // An unchanged line would only fill the context of a session that is idle.
        const isStatusDue = this.#clock.now() - toldAt >= statusIntervalSeconds * 1000 && this.status !== toldStatus;
        if (news.length === 0 && !isStatusDue) continue;
        [toldAt, toldStatus] = [this.#clock.now(), this.status];
        yield { text: news.join("\n") || this.status, isNews: news.length > 0 };
      } catch (error) {
        if (codeOf(error) === FORGE_UNAVAILABLE)
          return yield { text: `${explain(error)}\nThe watch has ended.`, isNews: true };
        if (failures++ === 0) yield { text: `${explain(error)}\nThe watch goes on, more slowly.`, isNews: false };
      }
    }
  }

  async #sight(): Promise<Sighting> {
    const [api, number] = [this.#api, this.#number];
    const pull = await getPull(api, number);
    const [{ pullRequest, checks }, ...remarks] = await Promise.all([
      describe(api, pull),
      api.all<Remark>(`pulls/${number}/reviews`),
      pull.comments > 0 ? api.all<Remark>(`issues/${number}/comments`) : [],
      pull.review_comments > 0 ? api.all<Remark>(`pulls/${number}/comments`) : [],
    ]);
    const stalled: string[] = [];
    for (const { name, result, workflow } of checks)
      if (workflow && result === "pending" && (await this.#isStalled(workflow))) stalled.push(name);
    return { pullRequest, checks, stalled, remarks: remarks.flat() };
  }

  async #isStalled(run: WorkflowRun): Promise<boolean> {
    let limit = this.#stallLimits.get(run.workflow_id);
    if (limit === undefined) {
      const path = `actions/workflows/${run.workflow_id}/runs?status=success&per_page=20`;
      const { workflow_runs } = await this.#api.get<{ workflow_runs: WorkflowRun[] }>(path);
      limit = stallLimit(workflow_runs.map((past) => Date.parse(past.updated_at) - startOf(past)));
      this.#stallLimits.set(run.workflow_id, limit);
    }
    return this.#clock.now() - startOf(run) > limit;
  }
}
