import { createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import type { Setup } from "../api/types";
import { address, changed, parseState, type State } from "./state";

export interface Navigation {
  state: State;
  /** Changes the state, as a step in the browser's history. */
  go(change: Partial<State>): void;
}

export interface Dashboard extends Navigation {
  setup: Setup;
  /** The zone in force: the address's, or else the server's. */
  zone: string;
  /** Rises with each call of refresh, which makes every query run again. */
  revision: number;
  refresh(): void;
}

export const DashboardContext = createContext<Dashboard | undefined>(undefined);

export function useDashboard(): Dashboard {
  const dashboard = useContext(DashboardContext);
  if (!dashboard) throw new Error("useDashboard is called outside DashboardContext");
  return dashboard;
}

export function useNavigation(): Navigation {
  const [state, setState] = useState(() => parseState(location.search));
  // A plain effect runs after the first paint, and would miss a step back that comes before it.
  useLayoutEffect(() => {
    const read = () => setState(parseState(location.search));
    addEventListener("popstate", read);
    return () => removeEventListener("popstate", read);
  }, []);

  function go(change: Partial<State>) {
    const current = parseState(location.search);
    const next = changed(current, change);
    if (address(next) === address(current)) return;
    history.pushState(null, "", address(next));
    if (next.view !== current.view) scrollTo(0, 0);
    setState(next);
  }
  return { state, go };
}
