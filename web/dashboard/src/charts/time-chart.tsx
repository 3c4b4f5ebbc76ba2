import type { Interval } from "../api/types";
import { useDashboard } from "../state/context";
import { resolve } from "../state/range";
import { DAY, MINUTE } from "../state/zone";
import { bucketName, compact, time, whole } from "../text/format";
import { t } from "../text/language";
import { Bar, Frame, type Plot } from "./frame";
import { linePath } from "./scale";

export interface Trace {
  name: string;
  /** The class that gives it its colour. */
  tone: string;
  shape: "area" | "line" | "bars";
  values: (number | null)[];
  /** The buckets of a trace from another period. */
  times?: string[];
}

interface Props {
  label: string;
  interval: Interval;
  times: string[];
  traces: Trace[];
  height?: number;
  /** For measurements. Without it, the values are counts. */
  format?(value: number | null): string;
}

export function TimeChart({ label, interval, times, traces, height = 260, format }: Props) {
  const { state, zone, go } = useDashboard();
  const now = Date.now();
  const span = resolve(state.range, zone, now);
  const starts = times.map(Date.parse);
  const startOf = (slot: number) => starts[slot] ?? Number.NaN;
  // The count of a bucket that the range cuts short would look like a drop.
  const partial = (slot: number) =>
    !format && ((slot === 0 && startOf(0) < span.from) || (slot === starts.length - 1 && span.to === undefined));

  function slotName(slot: number, previous = slot): string {
    if (interval === "month" || interval === "year") return time(startOf(slot), zone, interval);
    if (interval === "day" || interval === "week") return time(startOf(slot), zone, "date");
    const day = (at: number) => time(startOf(at), zone, "date");
    const long = startOf(starts.length - 1) - startOf(0) > 3 * DAY;
    return long || day(slot) !== day(previous) ? day(slot) : time(startOf(slot), zone, "clock");
  }
  const read = (slot: number) => ({
    title: bucketName(startOf(slot), zone, interval) + (partial(slot) ? ` · ${t.partial}` : ""),
    rows: traces
      .filter(({ values }) => slot < values.length)
      .map(({ name, tone, values, times: own }) => ({
        name: own ? bucketName(Date.parse(own[slot] ?? ""), zone, interval) : name,
        value: format ? format(values[slot] ?? null) : whole(values[slot] ?? 0),
        tone,
      })),
  });
  const zoomable = interval !== "minute" && (span.to ?? now) - span.from > MINUTE;
  function zoom(slot: number) {
    const range = { from: Math.max(span.from, startOf(slot)), to: starts[slot + 1] ?? span.to };
    // Until the answer to one zoom comes, the buckets shown may lie outside the range.
    if (range.from < (range.to ?? Infinity)) go({ range });
  }
  const fitted = traces.map((trace) => ({ ...trace, values: trace.values.slice(0, times.length) }));

  return (
    <Frame
      label={label}
      height={height}
      slots={times.length}
      largest={Math.max(0, ...fitted.flatMap(({ values }) => values.map((value) => value ?? 0)))}
      integers={!format}
      formatTick={format ?? compact}
      slotName={slotName}
      read={read}
      onZoom={zoomable ? zoom : undefined}
    >
      {(plot) =>
        fitted.toReversed().map((trace) => <Shape key={trace.name} plot={plot} trace={trace} partial={partial} />)
      }
    </Frame>
  );
}

function Shape({ plot, trace, partial }: { plot: Plot; trace: Trace; partial(slot: number): boolean }) {
  const { shape, tone, values } = trace;
  if (shape === "bars") {
    return (
      <g>
        {values.map((value, slot) => (
          <Bar key={slot} plot={plot} slot={slot} value={value ?? 0} tone={partial(slot) ? `${tone} partial` : tone} />
        ))}
      </g>
    );
  }
  const points = values.map((value, slot) => (value === null ? undefined : ([plot.x(slot), plot.y(value)] as const)));
  const path = linePath(points);
  const touchesPartial = (slot: number) => [slot - 1, slot, slot + 1].some(partial);
  const alone = points.filter(
    (point, slot) => point && (slot === plot.active || !(points[slot - 1] || points[slot + 1])),
  );
  return (
    <g class={tone}>
      {shape === "area" && <path class="area" d={`${path}V${plot.y(0)}H${plot.x(0)}z`} />}
      <path class="line dashed" d={linePath(points.map((point, slot) => (touchesPartial(slot) ? point : undefined)))} />
      <path class="line" d={linePath(points.map((point, slot) => (partial(slot) ? undefined : point)))} />
      {alone.map((point) => (
        <circle key={point?.[0]} cx={point?.[0]} cy={point?.[1]} r={3.5} />
      ))}
    </g>
  );
}
