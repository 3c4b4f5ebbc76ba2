import type { ComponentChildren } from "preact";
import { useDashboard } from "../state/context";
import { withFilters } from "../state/filters";
import { address, changed, type State } from "../state/state";

interface Props {
  class?: string;
  title?: string;
  current?: boolean;
  children: ComponentChildren;
}

/** A real link to another state, so that it can also be opened in a new tab or copied. */
export function Link({ to, current, ...anchor }: Props & { to: Partial<State> }) {
  const { state, go } = useDashboard();
  function follow(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  }
  return <a href={address(changed(state, to))} aria-current={current || undefined} onClick={follow} {...anchor} />;
}

export function FilterLink({ filters, ...link }: Props & { filters: string[] }) {
  const { state } = useDashboard();
  return <Link to={{ filters: withFilters(state.filters, ...filters) }} {...link} />;
}
