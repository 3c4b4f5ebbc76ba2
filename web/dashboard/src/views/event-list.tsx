import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { getEvents } from "../api/client";
import { tailed, timeOf } from "../api/events";
import { useLoad } from "../api/load";
import { selection, selectionKey } from "../api/query";
import type { EventPage } from "../api/types";
import { Card } from "../parts/card";
import { Empty, Load } from "../parts/states";
import { useDashboard } from "../state/context";
import type { Parameters } from "../state/state";
import { MINUTE } from "../state/zone";
import { whole } from "../text/format";
import { t } from "../text/language";
import { EventRow } from "./event-row";

const PAGE = 50;

/** A page of events, with the parameters that the pages after it must be asked for by. */
type Listing = EventPage & { parameters: Parameters };

/** The id of the one event that is open. */
interface Opening {
  open?: string;
  onToggle(id: string): void;
}

export function EventList({ scope, actions }: { scope: string; actions: ComponentChildren }) {
  const dashboard = useDashboard();
  const { live } = dashboard.state;
  const key = selectionKey(dashboard, scope, live);
  const [opened, setOpened] = useState<{ key: string; id: string }>();
  const open = opened?.key === key ? opened.id : undefined;
  const onToggle = (id: string) => setOpened(id === open ? undefined : { key, id });

  async function load(signal: AbortSignal, shown?: Listing): Promise<Listing> {
    if (shown && open) return shown; // what is being read must not scroll away
    const parameters: Parameters = { ...selection(dashboard), scope, limit: PAGE, total: !live };
    const newest = shown?.events[0];
    if (!newest) return { ...(await getEvents(parameters, signal)), parameters };
    const from = new Date(Math.max(timeOf(newest) - MINUTE, Date.parse(String(parameters.from)))).toISOString();
    return { events: tailed(shown.events, await getEvents({ ...parameters, from }, signal)), parameters };
  }
  const loaded = useLoad(key, load, live ? 1500 : undefined);

  const total = loaded.data?.total;
  const tailTitle = open ? t.tailHeld : t.tailing;
  const title = live ? tailTitle : total === undefined ? t.views.events : t.eventCount(whole(total));
  return (
    <Card title={title} hint={t.exploreHelp} actions={actions}>
      <Load of={loaded} height={420}>
        {(listing) =>
          listing.events.length > 0 ? (
            <div class="events">
              <Pages
                key={key}
                listing={live ? { ...listing, next: undefined } : listing}
                open={open}
                onToggle={onToggle}
              />
            </div>
          ) : (
            <Empty title={t.noResults}>
              <p>{t.noResultsHelp}</p>
            </Empty>
          )
        }
      </Load>
    </Card>
  );
}

/** A page, and on request the pages after it. */
function Pages({ listing: { events, next, parameters }, ...opening }: { listing: Listing } & Opening) {
  const [continued, setContinued] = useState(false);
  return (
    <>
      {events.map((event) => (
        <EventRow
          key={event.event_id}
          event={event}
          open={event.event_id === opening.open}
          onToggle={() => opening.onToggle(event.event_id)}
        />
      ))}
      {next && continued && <NextPage parameters={{ ...parameters, cursor: next, total: false }} {...opening} />}
      {next && !continued && (
        <button type="button" class="more" onClick={() => setContinued(true)}>
          {t.showMore}
        </button>
      )}
    </>
  );
}

function NextPage({ parameters, ...opening }: { parameters: Parameters } & Opening) {
  const loaded = useLoad(JSON.stringify(parameters), (signal) => getEvents(parameters, signal));
  return (
    <Load of={loaded} height={36}>
      {(page) => <Pages listing={{ ...page, parameters }} {...opening} />}
    </Load>
  );
}
