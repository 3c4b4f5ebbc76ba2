// The answers of the API, as docs/openapi.yaml describes them.

export interface Session {
  login_required: boolean;
  signed_in: boolean;
}

export interface Setup {
  beacon_url: string;
  version: string;
  timezone: string;
  queries: boolean;
  demo: boolean;
}

export interface Counts {
  count: number;
  visitors: number;
}

export interface Totals {
  pageviews: number;
  visitors: number;
  events: number;
  errors: number;
}

export type Interval = "minute" | "hour" | "day" | "week" | "month" | "year";

export interface Series {
  interval: Interval;
  points: (Counts & { time: string })[];
}

export interface Breakdown {
  by: string;
  scope: string;
  more: boolean;
  rows: (Counts & { value: string })[];
  missing: Counts & { reasons?: { reason: "origin_only" | "no_referer"; count: number }[] };
}

export type Dimension = "page" | "source" | "arg_utm_campaign" | "ua_browser" | "ua_os" | "ua_device" | "country";

export interface Overview {
  summary: Totals & { from: string; previous: Totals };
  series: Series;
  breakdowns: Record<Dimension, Breakdown>;
}

export const percentiles = ["p50", "p75", "p95", "p99"] as const;
export type Percentile = (typeof percentiles)[number];
export type Percentiles = Record<Percentile, number | null> & { count: number };

export interface Metric extends Percentiles {
  metric: string;
  unit: "ms" | "";
  good?: number;
  poor?: number;
}

export interface Timings extends Metric {
  histogram: { from: number; to: number | null; count: number }[];
  interval: Interval;
  trend: (Percentiles & { time: string })[];
  rows: (Percentiles & { value: string })[];
}

export interface Groups<Row> extends Counts {
  more: boolean;
  rows: (Counts & Row)[];
}

export type ErrorGroups = Groups<{ message: string; first_seen: string; last_seen: string }>;
export type CustomEvents = Groups<{ category: string; action: string; label: string }>;

export interface Values {
  values: { value: string; count: number }[];
}

export interface StoredEvent {
  "@timestamp": string;
  event_id: string;
  [field: string]: unknown;
}

export interface EventPage {
  total?: number;
  next?: string;
  events: StoredEvent[];
}

export interface Stage {
  name: string;
  address?: string;
  configured: boolean;
  rate?: number;
  dead: number;
  failing: boolean;
  failures: number;
  last_error?: string;
  last_error_at?: string;
  heartbeat?: { at: string; delay_seconds: number };
}

export interface Input extends Stage {
  accepted: number;
  routed: number;
  filtered: number;
  unmatched: number;
  lag?: number;
  refused: Record<string, number> | null;
}

export interface Output extends Stage {
  received: number;
  delivered: number;
  pending: number;
  repeats: number;
  spool_bytes: number;
  spool_limit?: number;
  dead_bytes: number;
  dead_limit?: number;
  pending_seconds?: number;
}

export interface Problem {
  kind: string;
  input?: string;
  output?: string;
  message: string;
  fix: string;
  cause: string;
  values: Record<string, string>;
}

export interface Status {
  version: string;
  key_id: string;
  started_at: string;
  dashboard_behind?: boolean;
  problems?: Problem[];
  keys?: { id: string; events: number }[];
  access_log_dropped: number;
  inputs: Input[];
  outputs: Output[];
}
