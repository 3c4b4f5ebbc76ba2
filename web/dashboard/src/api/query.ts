import { type Dashboard, useDashboard } from "../state/context";
import { resolve, spanParameters } from "../state/range";
import type { Parameters } from "../state/state";
import { DAY, MINUTE } from "../state/zone";
import { get } from "./client";
import { type Loaded, useLoad } from "./load";

/** The parameters that select what the toolbar says. Explore hides nothing, so there bots are always in. */
export function selection({ state, zone }: Dashboard, now = Date.now()): Parameters {
  return {
    ...spanParameters(resolve(state.range, zone, now)),
    tz: zone,
    site: state.site,
    filter: state.filters,
    rule: state.rules,
    q: state.view === "explore" ? state.q : undefined,
    bots: state.bots || state.view === "explore",
  };
}

/** Changes with the selection but not with the clock, which moves a range that ends now. */
export function selectionKey(dashboard: Dashboard, ...more: unknown[]): string {
  return JSON.stringify([selection(dashboard, 0), dashboard.state.range, dashboard.revision, more]);
}

/** A short range changes quickly and is cheap to ask for again. One that has ended is not asked for again. */
function refreshInterval({ state, zone }: Dashboard): number | undefined {
  if (state.live) return 10_000;
  const now = Date.now();
  const { from, to = now } = resolve(state.range, zone, now);
  if (to < now) return undefined;
  return now - from <= 2 * DAY ? 30_000 : 5 * MINUTE;
}

/** Keeps an answer about the selection fresh. `inputs` is whatever else the loader depends on. */
export function useSelection<T>(
  inputs: unknown,
  load: (selected: Parameters, signal: AbortSignal) => Promise<T>,
): Loaded<T> {
  const dashboard = useDashboard();
  const key = selectionKey(dashboard, inputs);
  return useLoad(key, (signal) => load(selection(dashboard), signal), refreshInterval(dashboard));
}

export function useQuery<T>(path: string, parameters: Parameters = {}): Loaded<T> {
  return useSelection([path, parameters], (selected, signal) => get<T>(path, { ...selected, ...parameters }, signal));
}
