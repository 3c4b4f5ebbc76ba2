import type { Metric, Timings } from "../api/types";
import { compact, percent, roundMeasure, whole } from "../text/format";
import { t } from "../text/language";
import { Bar, Frame } from "./frame";

export type Rating = keyof typeof t.ratings;

/** Only the Web Vitals have a standard to be rated by. */
export function rate({ good, poor }: Metric, value: number | null): Rating | undefined {
  if (good === undefined || poor === undefined || value === null) return undefined;
  return value <= good ? "good" : value <= poor ? "fair" : "poor";
}

export function Histogram({ timings }: { timings: Timings }) {
  const { histogram: bars, unit } = timings;
  function read(slot: number) {
    const { from = 0, to = null, count = 0 } = bars[slot] ?? {};
    return {
      title: to === null ? `≥ ${roundMeasure(from, unit)}` : `${roundMeasure(from, unit)} – ${roundMeasure(to, unit)}`,
      rows: [{ name: t.samples, value: `${whole(count)} (${percent(count / timings.count)})` }],
    };
  }
  const rest = bars.at(-1);
  const width = roundMeasure(bars[0]?.to ?? null, unit);
  return (
    <>
      <Frame
        label={t.distribution}
        height={240}
        slots={bars.length}
        largest={Math.max(...bars.map((bar) => bar.count))}
        integers
        formatTick={compact}
        slotName={(slot) => roundMeasure(bars[slot]?.from ?? null, unit)}
        namesAtEdge
        read={read}
      >
        {(plot) =>
          bars.map(({ from, to, count }, slot) => (
            <Bar
              key={from}
              plot={plot}
              slot={slot}
              value={count}
              tone={rate(timings, to ?? Infinity) ?? "accent"}
              pale={to === null}
            />
          ))
        }
      </Frame>
      <small>{t.barWidths(width, rest?.count ? roundMeasure(rest.from, unit) : "")}</small>
    </>
  );
}
