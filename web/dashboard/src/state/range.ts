import { addDays, DAY, HOUR, MINUTE, startOfDay } from "./zone";

/** Instants. A span without an end runs until the server's now. */
export interface Span {
  from: number;
  to?: number;
}

export const presets = ["30m", "24h", "today", "yesterday", "7d", "30d", "90d", "365d"] as const;
export type Preset = (typeof presets)[number];
export type Range = Preset | Span;

/** The presets that begin at a midnight and run until now, with the days that they touch. */
const calendarDays: Partial<Record<Preset, number>> = { today: 1, "7d": 7, "30d": 30, "90d": 90, "365d": 365 };

const daysOf = (range: Range) => (typeof range === "string" ? calendarDays[range] : undefined);

export function resolve(range: Range, zone: string, now: number): Span {
  if (typeof range !== "string") return range;
  if (range === "yesterday") return dayAround(startOfDay(now, zone, -1), zone);
  const days = daysOf(range);
  return { from: days ? startOfDay(now, zone, 1 - days) : now - (range === "30m" ? 30 * MINUTE : 24 * HOUR) };
}

export function dayAround(instant: number, zone: string): Required<Span> {
  return { from: startOfDay(instant, zone), to: startOfDay(instant, zone, 1) };
}

/** The number of whole days in a span, or 0 if it does not run from midnight to midnight. */
export function wholeDays({ from, to }: Span, zone: string): number {
  const whole = to !== undefined && startOfDay(from, zone) === from && startOfDay(to, zone) === to;
  return whole ? Math.round((to - from) / DAY) : 0;
}

/** The period just before (-1) or after (1) a range. */
export function neighbour(range: Range, zone: string, now: number, direction: -1 | 1): Required<Span> {
  const span = resolve(range, zone, now);
  const days = daysOf(range) ?? wholeDays(span, zone);
  if (days) {
    const from = startOfDay(span.from, zone, direction * days);
    return { from, to: startOfDay(from, zone, days) };
  }
  const length = (span.to ?? now) - span.from;
  return { from: span.from + direction * length, to: span.from + (direction + 1) * length };
}

/**
 * What a range is compared with. A day that has just begun is set against the same hours of its earlier
 * counterpart: against all of that day, or the evening before, every morning would look like a collapse.
 */
export function comparison(range: Range, zone: string, now: number): Required<Span> {
  const before = neighbour(range, zone, now, -1);
  const days = daysOf(range);
  return days ? { from: before.from, to: Math.max(before.from + 1, addDays(now, zone, -days)) } : before;
}

/** Whether the API's own previous period, which ends where the range begins, is that comparison. */
export const adjoinsComparison = (range: Range) => daysOf(range) === undefined;

export function spanParameters({ from, to }: Span): { from: string; to?: string } {
  return { from: new Date(from).toISOString(), to: to === undefined ? undefined : new Date(to).toISOString() };
}
