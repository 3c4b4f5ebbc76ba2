import { first, timeOf } from "../api/events";
import type { StoredEvent } from "../api/types";
import { Link } from "../parts/link";
import { useDashboard } from "../state/context";
import { is } from "../state/filters";
import { startOfDay } from "../state/zone";
import { t } from "../text/language";

/** Leads to every beacon of an event's page load, which the present filters and range may hide. */
export function PageLoadLink({ event }: { event: StoredEvent }) {
  const { zone } = useDashboard();
  const sid = first(event, "arg_sid");
  if (!sid) return null;
  const range = { from: startOfDay(timeOf(event), zone, -1), to: startOfDay(timeOf(event), zone, 2) };
  return <Link to={{ view: "explore", range, filters: [is("arg_sid", sid)], q: "", scope: "" }}>{t.pageLoad}</Link>;
}
