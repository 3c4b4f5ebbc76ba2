// Everything that decides what the page shows. It lives in the query string.
import { parseFilter } from "./filters";
import { presets, type Range, spanParameters } from "./range";

export const views = ["overview", "performance", "errors", "events", "explore", "pipeline", "setup"] as const;
export type View = (typeof views)[number];

export interface State {
  view: View;
  range: Range;
  /** Empty for the server's zone. */
  tz: string;
  site: string;
  filters: string[];
  rules: string[];
  bots: boolean;
  // The rest belong to one view, and are empty for its default.
  metric: string;
  by: string;
  interval: string;
  scope: string;
  q: string;
  live: boolean;
}

export type Parameters = Record<string, string | number | boolean | string[] | undefined>;

/** Leaves out what is undefined or empty, and keeps the slashes and colons of filters readable. */
export function queryString(parameters: Parameters): string {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values ?? ""].flat()) if (value !== "") query.append(name, String(value));
  }
  return query.toString().replaceAll("%3A", ":").replaceAll("%2F", "/");
}

/** No event lies outside these years, and dates at the edge of what a browser holds cannot be formatted. */
function parseInstant(text: string): number | undefined {
  const instant = Date.parse(text);
  return instant >= 0 && instant < Date.UTC(10_000) ? instant : undefined;
}

export function parseState(search: string): State {
  const query = new URLSearchParams(search);
  const text = (name: string) => query.get(name) ?? "";
  const [from, to] = [parseInstant(text("from")), parseInstant(text("to"))];
  const preset = presets.find((one) => one === text("range")) ?? "24h";
  return {
    view: views.find((one) => one === text("view")) ?? "overview",
    range: from === undefined ? preset : { from, to },
    tz: text("tz"),
    site: text("site"),
    filters: [...new Set(query.getAll("filter"))],
    rules: query.getAll("rule"),
    bots: text("bots") === "true",
    metric: text("metric"),
    by: text("by"),
    interval: text("interval"),
    scope: text("scope"),
    q: text("q"),
    live: text("live") === "true",
  };
}

export function address({ view, range, filters, rules, bots, live, ...texts }: State): string {
  const query = queryString({
    view: view === "overview" ? "" : view,
    ...(typeof range === "string" ? { range: range === "24h" ? "" : range } : spanParameters(range)),
    ...texts,
    filter: filters,
    rule: rules,
    bots: bots || undefined,
    live: live || undefined,
  });
  return query ? `?${query}` : "./";
}

/** Fields that only one view's beacons have. A filter on one would leave the other views empty. */
const ownFields = new Map<string | undefined, View>([
  ["arg_exDescription", "errors"],
  ["arg_eventCategory", "events"],
  ["arg_eventAction", "events"],
  ["arg_eventLabel", "events"],
  ["arg_timingCategory", "performance"],
  ["arg_timingVar", "performance"],
  ["arg_timingLabel", "performance"],
]);

export function filtersFor(view: View, filters: string[]): string[] {
  return filters.filter((text) => view === "explore" || (ownFields.get(parseFilter(text)?.field) ?? view) === view);
}

/** Applies a change, and drops the settings that it makes meaningless. */
export function changed(state: State, change: Partial<State>): State {
  const next = { ...state };
  if (change.range) Object.assign(next, { interval: "", live: false });
  if (change.view && change.view !== state.view) {
    Object.assign(next, { metric: "", by: "", interval: "", scope: "", q: "", live: false });
    next.filters = filtersFor(change.view, state.filters);
  }
  return { ...next, ...change };
}
