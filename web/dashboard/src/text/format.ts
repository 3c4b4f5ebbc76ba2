import type { Interval, Problem } from "../api/types";
import { type Span, wholeDays } from "../state/range";
import { DAY, HOUR, MINUTE } from "../state/zone";
import { locale, named, t } from "./language";

const numbers = (options: Intl.NumberFormatOptions) => new Intl.NumberFormat(locale, options).format;

export const whole = numbers({ maximumFractionDigits: 0 });
export const decimal = numbers({ maximumSignificantDigits: 3 });
export const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = numbers({ style: "percent", maximumFractionDigits: 1 });
const threeDigits = numbers({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const score = numbers({ maximumFractionDigits: 3 });

/** Exact for as long as that is easy to read. */
export const count = (value: number) => (value < 1_000_000 ? whole(value) : compact(value));

export function measure(value: number | null, unit: "ms" | "", digits = threeDigits): string {
  if (value === null) return "–";
  if (unit === "") return score(value);
  if (value < 999.5) return `${value < 10 ? decimal(value) : whole(value)} ms`;
  if (value < 2 * MINUTE) return `${digits(value / 1000)} s`;
  return value < 2 * HOUR ? `${digits(value / MINUTE)} min` : `${digits(value / HOUR)} h`;
}

/** For an axis, whose values are round. */
export const roundMeasure = (value: number | null, unit: "ms" | "") => measure(value, unit, decimal);

export function bytes(value: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${(value / 1024 ** power < 100 ? decimal : whole)(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const date = { month: "short", day: "numeric" } as const;
const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
const timeStyles = {
  clock,
  date,
  month: { year: "numeric", month: "short" },
  year: { year: "numeric" },
  weekday: { ...date, weekday: "short" },
  fullDate: { ...date, year: "numeric" },
  minute: { ...date, ...clock },
  second: { ...date, ...clock, second: "2-digit" },
  exact: { ...date, ...clock, year: "numeric", second: "2-digit", fractionalSecondDigits: 3, timeZoneName: "short" },
} satisfies Record<string, Intl.DateTimeFormatOptions>;
export type TimeStyle = keyof typeof timeStyles;

// Making a formatter takes far longer than using it, and a list of events needs hundreds of times.
const timeFormats = new Map<string, Intl.DateTimeFormat>();

function timeFormat(zone: string, style: TimeStyle): Intl.DateTimeFormat {
  const key = `${zone} ${style}`;
  const format = timeFormats.get(key) ?? new Intl.DateTimeFormat(locale, { ...timeStyles[style], timeZone: zone });
  timeFormats.set(key, format);
  return format;
}

export function time(instant: number, zone: string, style: TimeStyle): string {
  return Number.isNaN(instant) ? "–" : timeFormat(zone, style).format(instant);
}

export function spanName(span: Span, zone: string): string {
  if (span.to === undefined) return t.since(time(span.from, zone, "minute"));
  return wholeDays(span, zone) > 0
    ? timeFormat(zone, "fullDate").formatRange(span.from, span.to - 1)
    : timeFormat(zone, "minute").formatRange(span.from, span.to);
}

export function bucketName(start: number, zone: string, interval: Interval): string {
  if (interval === "week") return t.weekOf(time(start, zone, "fullDate"));
  const styles = { minute: "minute", hour: "minute", day: "weekday", month: "month", year: "year" } as const;
  return time(start, zone, styles[interval]);
}

const relative = new Intl.RelativeTimeFormat(locale);

export function ago(instant: number): string {
  const age = Date.now() - instant;
  if (age < MINUTE) return t.justNow;
  if (age < HOUR) return relative.format(-Math.floor(age / MINUTE), "minute");
  if (age < 2 * DAY) return relative.format(-Math.floor(age / HOUR), "hour");
  return relative.format(-Math.floor(age / DAY), "day");
}

export const problemName = (kind: string) => named(t.problems, kind) ?? kind;

/** A problem's message or fix in the reader's language. */
export function problemText(problem: Problem, part: "message" | "fix"): string {
  const wording = named(t.causes, problem.cause)?.[part];
  return wording?.replace(/\{(\w+)\}/g, (_, name) => problem.values[name] ?? "") ?? problem[part];
}

export const fieldName = (field: string) => named(t.fields, field) ?? field;

const countries = new Intl.DisplayNames(locale, { type: "region" });

/** How a field's value is shown. The empty value stands for a missing field. */
export function valueName(field: string, value: string): string {
  if (value === "") return named(t.missing, field) ?? t.notSet;
  if (field === "country" && /^[A-Z]{2}$/.test(value)) return countries.of(value) ?? value;
  return (field === "ua_device" && named(t.devices, value)) || value;
}
