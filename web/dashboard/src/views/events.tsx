import { useQuery } from "../api/query";
import type { CustomEvents } from "../api/types";
import { Volume } from "../charts/volume";
import { BreakdownCard } from "../parts/breakdown";
import { Card, Stat } from "../parts/card";
import { CopyableCode } from "../parts/code";
import { EmptyView, Load } from "../parts/states";
import { BarTable, visitorsColumn } from "../parts/table";
import { is } from "../state/filters";
import { count, fieldName, whole } from "../text/format";
import { t } from "../text/language";

const [CATEGORY, ACTION, LABEL] = ["arg_eventCategory", "arg_eventAction", "arg_eventLabel"] as const;

export function EventsView() {
  const loaded = useQuery<CustomEvents>("custom-events", { limit: 50 });
  return (
    <Load of={loaded} height={420}>
      {(events) => (events.count === 0 ? <NoEvents /> : <Report events={events} />)}
    </Load>
  );
}

function NoEvents() {
  return (
    <EmptyView title={t.noEvents}>
      <p>{t.noEventsHelp}</p>
      <CopyableCode text={'alog("send", "event", "cart", "add", "kettle");'} />
    </EmptyView>
  );
}

function Report({ events }: { events: CustomEvents }) {
  return (
    <>
      <section class="card" aria-label={t.views.events}>
        <dl class="stats">
          <Stat name={t.totals.events} hint={t.definitions.events}>
            {count(events.count)}
          </Stat>
          <Stat name={t.totals.visitors} hint={t.definitions.affected}>
            {count(events.visitors)}
          </Stat>
        </dl>
        <Volume scope="events" name={t.totals.events} />
      </section>
      <div class="thirds">
        {[CATEGORY, ACTION, LABEL].map((by) => (
          <BreakdownCard key={by} by={by} scope="events" />
        ))}
      </div>
      <Card title={t.allCombinations}>
        <BarTable
          rows={events.rows}
          name={[CATEGORY, ACTION, LABEL].map(fieldName).join(" › ")}
          label={({ category, action, label }) =>
            [category || t.notSet, action || t.notSet, label].filter(Boolean).join(" › ")
          }
          size={(row) => row.count}
          filters={(row) => [is(CATEGORY, row.category), is(ACTION, row.action), is(LABEL, row.label)]}
          columns={[{ name: t.totals.events, cell: (row) => count(row.count) }, visitorsColumn]}
        />
        {events.more && <small>{t.firstRows(whole(events.rows.length))}</small>}
      </Card>
    </>
  );
}
