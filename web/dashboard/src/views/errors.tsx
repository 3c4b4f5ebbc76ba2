import { getEvents } from "../api/client";
import { first, joined } from "../api/events";
import { useQuery, useSelection } from "../api/query";
import type { ErrorGroups, StoredEvent } from "../api/types";
import { Volume } from "../charts/volume";
import { BreakdownCard } from "../parts/breakdown";
import { Card, Stat } from "../parts/card";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { EmptyView, Load } from "../parts/states";
import { BarTable, visitorsColumn } from "../parts/table";
import { When } from "../parts/when";
import { useDashboard } from "../state/context";
import { is, pinnedValue } from "../state/filters";
import { count, fieldName, valueName, whole } from "../text/format";
import { t } from "../text/language";
import { PageLoadLink } from "./page-load";

const MESSAGE = "arg_exDescription";

export function ErrorsView() {
  const { filters } = useDashboard().state;
  const message = pinnedValue(filters, MESSAGE);
  const loaded = useQuery<ErrorGroups>("errors");
  return (
    <Load of={loaded} height={420}>
      {(groups) => {
        if (groups.count === 0) {
          return (
            <EmptyView title={t.noErrors}>
              <p>{t.noErrorsHelp}</p>
            </EmptyView>
          );
        }
        return (
          <>
            <Totals groups={groups} message={message} />
            {message === undefined ? <Groups groups={groups} /> : <Occurrences />}
            <div class="thirds">
              {["page", "ua_browser", "ua_os"].map((by) => (
                <BreakdownCard key={by} by={by} scope="errors" />
              ))}
            </div>
          </>
        );
      }}
    </Load>
  );
}

function Totals({ groups, message }: { groups: ErrorGroups; message?: string }) {
  const { filters } = useDashboard().state;
  const group = groups.rows.find((row) => row.message === message);
  return (
    <section class="card" aria-label={t.views.errors}>
      {message !== undefined && (
        <header class="subject">
          <Link to={{ filters: filters.filter((filter) => filter !== is(MESSAGE, message)) }}>
            <Icon name="left" /> {t.allErrors}
          </Link>
          <h2>{valueName(MESSAGE, message)}</h2>
        </header>
      )}
      <dl class="stats">
        <Stat name={t.totals.errors} hint={t.definitions.errors}>
          {count(groups.count)}
        </Stat>
        <Stat name={t.affected} hint={t.definitions.affected}>
          {count(groups.visitors)}
        </Stat>
        {group && (
          <>
            <Stat name={t.firstSeen} hint={t.definitions.seen}>
              <When at={group.first_seen} as="ago" />
            </Stat>
            <Stat name={t.lastSeen} hint={t.definitions.seen}>
              <When at={group.last_seen} as="ago" />
            </Stat>
          </>
        )}
      </dl>
      <Volume scope="errors" name={t.totals.errors} />
    </section>
  );
}

function Groups({ groups }: { groups: ErrorGroups }) {
  return (
    <div class="errors">
      <Card title={t.allErrors}>
        <BarTable
          rows={groups.rows}
          name={fieldName(MESSAGE)}
          label={(row) => valueName(MESSAGE, row.message)}
          size={(row) => row.count}
          filters={(row) => [is(MESSAGE, row.message)]}
          columns={[
            { name: t.count, cell: (row) => count(row.count), order: (row) => row.count },
            visitorsColumn,
            {
              name: t.firstSeen,
              hint: t.definitions.seen,
              kind: "optional",
              cell: (row) => <When at={row.first_seen} as="ago" />,
              order: (row) => Date.parse(row.first_seen),
            },
            {
              name: t.lastSeen,
              kind: "optional",
              cell: (row) => <When at={row.last_seen} as="ago" />,
              order: (row) => Date.parse(row.last_seen),
            },
          ]}
        />
        {groups.more && <small>{t.firstRows(whole(groups.rows.length))}</small>}
      </Card>
    </div>
  );
}

/** The stack of an error, or failing that its place. */
function traceOf(event: StoredEvent): string {
  const place = ["arg_file", "arg_line", "arg_column"].map((field) => first(event, field));
  return first(event, "arg_stack") || place.filter(Boolean).join(":");
}

function Occurrences() {
  const loaded = useSelection("occurrences", (selected, signal) =>
    getEvents({ ...selected, scope: "errors", limit: 10, total: false }, signal),
  );
  return (
    <Load of={loaded}>
      {({ events }) => {
        const trace = events.map(traceOf).find(Boolean);
        return (
          <>
            {trace && (
              <Card title={t.latestStack}>
                <pre>{trace}</pre>
              </Card>
            )}
            <Card title={t.latestOccurrences}>
              <ul class="occurrences">
                {events.map((event) => (
                  <li key={event.event_id}>
                    <When at={event["@timestamp"]} as="second" />
                    <span class="clip">{first(event, "site") + first(event, "page")}</span>
                    <span class="clip muted">{joined(event, ["ua_browser", "ua_version", "ua_os"])}</span>
                    <PageLoadLink event={event} />
                  </li>
                ))}
              </ul>
              {!trace && <small>{t.noStack}</small>}
            </Card>
          </>
        );
      }}
    </Load>
  );
}
