// The overview's totals and their chart, against the previous period.
import { get } from "../api/client";
import { useSelection } from "../api/query";
import type { Interval, Overview, Series, Totals } from "../api/types";
import { TimeChart, type Trace } from "../charts/time-chart";
import { Hint } from "../parts/hint";
import { Link } from "../parts/link";
import { Select } from "../parts/select";
import { Load } from "../parts/states";
import { useDashboard } from "../state/context";
import { adjoinsComparison, comparison, resolve, spanParameters } from "../state/range";
import { DAY, HOUR, MINUTE } from "../state/zone";
import { count, percent, spanName, whole } from "../text/format";
import { t } from "../text/language";

const totals = ["visitors", "pageviews", "events", "errors"] as const;
type Total = (typeof totals)[number];

export function Traffic({ overview: { summary, series } }: { overview: Overview }) {
  const { state, zone } = useDashboard();
  const charted = totals.find((total) => total === state.metric) ?? "visitors";
  const scope = charted === "visitors" ? "pageviews" : charted;
  const { interval } = series;
  const earlier = () => comparison(state.range, zone, Date.now());

  const compared = useSelection("previous totals", async (selected, signal) =>
    adjoinsComparison(state.range)
      ? undefined
      : get<Totals>("summary", { ...selected, ...spanParameters(earlier()) }, signal),
  );
  const previous = adjoinsComparison(state.range) ? summary.previous : compared.stale ? undefined : compared.data;

  // The overview brings the series of pageviews, which is drawn without waiting for the others.
  const more = useSelection([scope, interval], async (selected, signal) => {
    const ask = (span = {}) => get<Series>("series", { ...selected, scope, interval, ...span }, signal);
    const [before, own] = await Promise.all([
      ask(spanParameters(earlier())),
      scope === "pageviews" ? undefined : ask(),
    ]);
    return { before, own };
  });
  const { before, own } = (!more.stale && more.data) || {};
  const current = scope === "pageviews" ? series : own;

  const valuesOf = ({ points }: Series) =>
    points.map((point) => (charted === "visitors" ? point.visitors : point.count));
  const timesOf = ({ points }: Series) => points.map((point) => point.time);
  const name = t.totals[charted];
  const tone = charted === "errors" ? "poor" : "accent";
  const traces: Trace[] = current ? [{ name, tone, shape: "area", values: valuesOf(current) }] : [];
  if (before?.points.some((point) => point.count > 0)) {
    traces.push({
      name: t.previousPeriod,
      tone: "faint",
      shape: "line",
      values: valuesOf(before),
      times: timesOf(before),
    });
  }

  return (
    <section class="card" aria-label={t.views.overview}>
      <div class="tiles">
        {totals.map((total) => (
          <div key={total} class="tile" data-total={total}>
            <div class="name">
              <Link to={{ metric: total }} current={total === charted}>
                {t.totals[total]}
              </Link>
              <Hint about={t.totals[total]} text={t.definitions[total]} />
            </div>
            <strong title={whole(summary[total])}>{count(summary[total])}</strong>
            <small>{previous && <Change total={total} now={summary[total]} before={previous[total]} />}</small>
          </div>
        ))}
      </div>
      <Load of={{ ...more, data: current, stale: !current }} height={260}>
        {(shown) => <TimeChart label={name} interval={shown.interval} times={timesOf(shown)} traces={traces} />}
      </Load>
      <footer class="legend">
        <span class={`key ${tone}`}>{name}</span>
        <span class="key faint">{t.comparedWith(spanName(earlier(), zone))}</span>
        <IntervalPicker interval={interval} />
      </footer>
    </section>
  );
}

function Change({ total, now, before }: { total: Total; now: number; before: number }) {
  const rose = now > before;
  const welcome = total === "errors" ? !rose : rose;
  return (
    <>
      {before > 0 && now !== before && (
        <span
          class={welcome ? "toned good" : "toned poor"}
        >{`${rose ? "↑" : "↓"} ${percent(Math.abs(now / before - 1))} `}</span>
      )}
      {t.versus(count(before))}
    </>
  );
}

const widths: [Interval, number][] = [
  ["minute", MINUTE],
  ["hour", HOUR],
  ["day", DAY],
  ["week", 7 * DAY],
  ["month", 30 * DAY],
  ["year", 365 * DAY],
];

function IntervalPicker({ interval }: { interval: Interval }) {
  const { state, zone, go } = useDashboard();
  const { from, to = Date.now() } = resolve(state.range, zone, Date.now());
  const readable = (width: number) => (to - from) / width >= 2 && (to - from) / width <= 1500;
  const options = widths.filter(([one, width]) => one === interval || readable(width));
  return (
    <Select
      label={t.interval}
      value={interval}
      options={options.map(([one]) => [one, t.intervals[one]])}
      onChange={(chosen) => go({ interval: chosen })}
    />
  );
}
