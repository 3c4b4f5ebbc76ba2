import { useState } from "preact/hooks";
import { get } from "../api/client";
import { useQuery, useSelection } from "../api/query";
import { type Metric, type Percentile, percentiles, type Timings } from "../api/types";
import { Histogram, rate } from "../charts/histogram";
import { TimeChart } from "../charts/time-chart";
import { Card, Stat } from "../parts/card";
import { Hint } from "../parts/hint";
import { Link } from "../parts/link";
import { EmptyView, Load } from "../parts/states";
import { BarTable, type Column } from "../parts/table";
import { useDashboard } from "../state/context";
import { is } from "../state/filters";
import { count, fieldName, measure, roundMeasure, valueName, whole } from "../text/format";
import { named, t } from "../text/language";

const ROWS = 25;
const dimensions = ["page", "ua_browser", "ua_device", "ua_os", "country"];

function describe({ metric, unit, good, poor }: Metric) {
  const [short = metric, name = metric, meaning = ""] = named(t.metrics, metric) ?? [];
  const standard = good && poor ? t.thresholds(roundMeasure(good, unit), roundMeasure(poor, unit)) : "";
  return { short, name, definition: `${meaning} ${standard}`.trim() };
}

export function PerformanceView() {
  const { state } = useDashboard();
  const loaded = useQuery<{ metrics: Metric[] }>("performance");
  return (
    <Load of={loaded} height={420}>
      {({ metrics }) => {
        // A site on the original alog library has load times but no vitals.
        const chosen = state.metric || metrics.find((metric) => metric.count > 0)?.metric;
        if (!chosen) return <NoSamples />;
        return (
          <>
            <div class="metrics">
              <Tiles title={t.webVitals} metrics={metrics.filter((metric) => metric.good)} chosen={chosen} />
              <Tiles title={t.loadTimes} metrics={metrics.filter((metric) => !metric.good)} chosen={chosen} />
            </div>
            <Details metric={chosen} />
          </>
        );
      }}
    </Load>
  );
}

function NoSamples() {
  return (
    <EmptyView title={t.noSamples}>
      <p>{t.noSamplesHelp}</p>
    </EmptyView>
  );
}

function Tiles({ title, metrics, chosen }: { title: string; metrics: Metric[]; chosen: string }) {
  return (
    <Card title={title} actions={<small>{t.atP75}</small>}>
      <div class="tiles">
        {metrics.map((metric) => {
          const { short, name, definition } = describe(metric);
          const rating = rate(metric, metric.p75);
          return (
            <div key={metric.metric} class="tile" data-metric={metric.metric}>
              <div class="name">
                <Link to={{ metric: metric.metric, by: "" }} current={metric.metric === chosen}>
                  {short}
                </Link>
                <Hint about={short} text={`${name}: ${definition}`} />
              </div>
              <strong>{measure(metric.p75, metric.unit)}</strong>
              {rating && <small class={`key toned ${rating}`}>{t.ratings[rating]}</small>}
              <small>{metric.count > 0 ? t.sampleCount(count(metric.count)) : t.noSamples}</small>
            </div>
          );
        })}
      </div>
    </Card>
  );
}

function Details({ metric }: { metric: string }) {
  const { state } = useDashboard();
  const fields = metric === "timingValue" ? ["arg_timingVar", "arg_timingCategory", ...dimensions] : dimensions;
  const by = state.by || (fields[0] ?? "");
  const loaded = useSelection([metric, by], async (selected, signal) => ({
    by,
    timings: await get<Timings>("timings", { ...selected, metric, by, limit: ROWS }, signal),
  }));
  const tabs = (
    <div class="segments">
      {fields.map((field) => (
        <Link key={field} to={{ by: field }} current={field === by}>
          {fieldName(field)}
        </Link>
      ))}
    </div>
  );
  return (
    <Load of={loaded} height={420}>
      {({ timings, by: shownBy }) =>
        timings.count === 0 ? (
          <NoSamples />
        ) : (
          <>
            <Spread timings={timings} />
            <Card title={t.breakdown} actions={tabs}>
              <Rows timings={timings} by={shownBy} />
            </Card>
          </>
        )
      }
    </Load>
  );
}

function Spread({ timings }: { timings: Timings }) {
  const { name, definition } = describe(timings);
  return (
    <Card title={name} hint={definition}>
      <dl class="stats">
        {percentiles.map((p) => (
          <Stat key={p} name={p} hint={t.percentile(p.slice(1))}>
            {measure(timings[p], timings.unit)}
          </Stat>
        ))}
        <Stat name={t.samples} hint={t.definitions.samples}>
          {count(timings.count)}
        </Stat>
      </dl>
      <div class="halves">
        <Trend timings={timings} />
        <div>
          <div class="legend">
            <h3>{t.distribution}</h3>
            {timings.good &&
              Object.entries(t.ratings).map(([rating, label]) => (
                <span key={rating} class={`key ${rating}`}>
                  {label}
                </span>
              ))}
          </div>
          <Histogram timings={timings} />
        </div>
      </div>
    </Card>
  );
}

function Trend({ timings: { trend, interval, unit } }: { timings: Timings }) {
  // In a quiet hour p99 is one slow load, which would flatten the other lines.
  const [shown, setShown] = useState<Percentile[]>(["p50", "p75", "p95"]);
  const toggle = (p: Percentile) => setShown(percentiles.filter((one) => shown.includes(one) !== (one === p)));
  return (
    <div>
      <div class="legend">
        <h3>{t.trend}</h3>
        {percentiles.map((p) => (
          <button key={p} type="button" class={`key ${p}`} aria-pressed={shown.includes(p)} onClick={() => toggle(p)}>
            {p}
          </button>
        ))}
      </div>
      <TimeChart
        label={t.trend}
        height={240}
        interval={interval}
        times={trend.map((point) => point.time)}
        traces={shown.map((p) => ({ name: p, tone: p, shape: "line", values: trend.map((point) => point[p]) }))}
        format={(value) => roundMeasure(value, unit)}
      />
    </div>
  );
}

function Rows({ timings, by }: { timings: Timings; by: string }) {
  if (timings.rows.length === 0) return <p class="nothing">{by === "country" ? t.noCountries : t.nothingHere}</p>;
  const columns = percentiles.map(
    (p): Column<Timings["rows"][number]> => ({
      name: p,
      kind: p === "p75" ? "number" : "optional",
      order: (row) => row[p] ?? 0,
      cell(row) {
        // The standard speaks of the 75th percentile alone.
        const rating = p === "p75" ? rate(timings, row[p]) : undefined;
        return (
          <span class={rating && `key trailing toned ${rating}`} title={rating && t.ratings[rating]}>
            {measure(row[p], timings.unit)}
          </span>
        );
      },
    }),
  );
  return (
    <>
      <BarTable
        rows={timings.rows}
        name={fieldName(by)}
        label={(row) => valueName(by, row.value)}
        size={(row, sortedBy) => row[percentiles.find((p) => p === sortedBy) ?? "count"] ?? 0}
        filters={(row) => [is(by, row.value)]}
        columns={[{ name: t.samples, cell: (row) => count(row.count), order: (row) => row.count }, ...columns]}
      />
      {timings.rows.length === ROWS && <small>{t.mostSampled(whole(ROWS))}</small>}
    </>
  );
}
