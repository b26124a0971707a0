import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { compact, dollars, tokensOf, type UsageTotal, type UsageTotals } from "tenon/plugin-api/kit/usage-totals";
import { useLoaded } from "./hooks.ts";
import { Empty, Header } from "./parts.tsx";

const POLL_MS = 30_000;
const DAY_MS = 86_400_000;
const PERIODS = { "7": "7 days", "30": "30 days", "90": "90 days", "0": "All time" };

interface Measure {
  readonly of: (total: UsageTotal) => number;
  readonly text: (value: number) => string;
}

const MEASURES = {
  Cost: { of: ({ cost }) => cost, text: dollars },
  Tokens: { of: tokensOf, text: compact },
  Requests: { of: ({ requests }) => requests, text: compact },
} satisfies Record<string, Measure>;

/** Every day of the period up to today, as `YYYY-MM-DD`. With 0, the period starts with the first request. */
function daysOf(count: number, first = ""): string[] {
  const now = new Date();
  const today = Date.UTC(now.getFullYear(), now.getMonth(), now.getDate());
  const start = Math.min(Date.parse(first), today - (Math.max(count, 1) - 1) * DAY_MS);
  return Array.from({ length: (today - start) / DAY_MS + 1 }, (_, at) =>
    new Date(start + at * DAY_MS).toISOString().slice(0, 10),
  );
}

function ByDay({ totals, days, measure }: { totals: readonly UsageTotal[]; days: number; measure: Measure }): VNode {
  const [pointed, setPointed] = useState<string>();
  const values = new Map(totals.map((total) => [total.name, measure.of(total)]));
  const [names, most] = [daysOf(days, totals[0]?.name), Math.max(...values.values())];
  const label = (day: string): string => `${day}: ${measure.text(values.get(day) ?? 0)}`;
  return (
    <section class="panel">
      <h2>
        By day <small>{pointed ? label(pointed) : `Highest: ${measure.text(most)}`}</small>
      </h2>
      <div class="columns" onMouseLeave={() => setPointed(undefined)}>
        {names.map((day) => (
          <div role="img" aria-label={label(day)} aria-hidden={!values.has(day)} onPointerEnter={() => setPointed(day)}>
            <i style={{ height: `${(100 * (values.get(day) ?? 0)) / (most || 1)}%` }} />
          </div>
        ))}
      </div>
      <div class="axis">
        <small>{names[0]}</small>
        <small>{names.at(-1)}</small>
      </div>
    </section>
  );
}

function Ranking({
  title,
  totals,
  measure,
}: {
  title: string;
  totals: readonly UsageTotal[];
  measure: Measure;
}): VNode {
  const most = Math.max(...totals.map(measure.of)) || 1;
  return (
    <section class="panel">
      <h2>{title}</h2>
      {totals
        .toSorted((a, b) => measure.of(b) - measure.of(a))
        .map((total) => (
          <div class="rank">
            <span>{total.name}</span>
            <b>{measure.text(measure.of(total))}</b>
            <i style={{ width: `${(100 * measure.of(total)) / most}%` }} />
          </div>
        ))}
    </section>
  );
}

function Charts({ totals: { total, byDay, byModel, byProject }, days }: { totals: UsageTotals; days: number }): VNode {
  const [chosen, choose] = useState<keyof typeof MEASURES>(total.cost > 0 ? "Cost" : "Tokens");
  const measure = MEASURES[chosen];
  return (
    <>
      <div class="tiles figures">
        {Object.entries(MEASURES).map(([name, { of, text }]) => (
          <button class="panel" aria-pressed={name === chosen} onClick={() => choose(name as typeof chosen)}>
            <small>{name}</small> <b>{text(of(total))}</b>
          </button>
        ))}
        <div class="panel">
          <small>Cache hits</small> <b>{Math.round(total.cacheHitRate * 100)}%</b>
        </div>
      </div>
      <ByDay totals={byDay} days={days} measure={measure} />
      <div class="tiles wide">
        <Ranking title="By model" totals={byModel} measure={measure} />
        <Ranking title="By project" totals={byProject} measure={measure} />
      </div>
    </>
  );
}

export function Usage(): VNode {
  const [asked, ask] = useState<{ days?: string; here?: string }>({});
  const { data, error } = useLoaded<UsageTotals & { days: number; here: boolean }>(
    `/api/usage?${new URLSearchParams(asked)}`,
    POLL_MS,
  );
  return (
    <>
      <Header title="Usage">
        {data && (
          <>
            <select
              aria-label="Projects"
              value={+data.here}
              onChange={({ currentTarget }) => ask({ ...asked, here: currentTarget.value })}
            >
              <option value={0}>All projects</option>
              <option value={1}>This project</option>
            </select>
            <select
              aria-label="Period"
              value={data.days}
              onChange={({ currentTarget }) => ask({ ...asked, days: currentTarget.value })}
            >
              {Object.entries({ [data.days]: `${data.days} days`, ...PERIODS }).map(([days, label]) => (
                <option value={days}>{label}</option>
              ))}
            </select>
          </>
        )}
      </Header>
      <div class="page">
        {error && <p class="banner">{error}</p>}
        {data &&
          (data.total.requests > 0 ? (
            <Charts totals={data} days={data.days} />
          ) : (
            <Empty title="No requests in this period" />
          ))}
      </div>
    </>
  );
}
