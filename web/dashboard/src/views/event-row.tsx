import { fieldsOf, first, gist, kindOf } from "../api/events";
import type { StoredEvent } from "../api/types";
import { IconButton } from "../parts/icon";
import { When } from "../parts/when";
import { useDashboard } from "../state/context";
import { is, isNot, withFilters } from "../state/filters";
import { named, t } from "../text/language";
import { PageLoadLink } from "./page-load";

const tones = { pageview: "accent", event: "good", exception: "poor", timing: "fair", vitals: "fair" };

export function EventRow({ event, open, onToggle }: { event: StoredEvent; open: boolean; onToggle(): void }) {
  const kind = kindOf(event);
  const place = first(event, "page") || first(event, "path") || first(event, "url");
  return (
    <div class="event">
      <button type="button" aria-expanded={open} onClick={onToggle}>
        <When at={event["@timestamp"]} as="second" />
        <span class={`badge clip ${named(tones, kind) ?? "neutral"}`}>{kind}</span>
        <span class="place clip muted">{place}</span>
        <span class="gist clip">
          {first(event, "ua_device") === "bot" && <span class="badge neutral">{t.devices.bot}</span>}{" "}
          {gist(event).slice(0, 300)}
        </span>
      </button>
      {open && <Fields event={event} />}
    </div>
  );
}

function Fields({ event }: { event: StoredEvent }) {
  const { state, go } = useDashboard();
  const add = (filter: string) => go({ filters: withFilters(state.filters, filter) });
  const fields = fieldsOf(event).sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
  return (
    <div class="fields">
      <PageLoadLink event={event} />
      <dl>
        {fields.map(([field, value], i) => (
          <div key={i}>
            <dt>{field}</dt>
            <dd>{value}</dd>
            {field !== "@timestamp" && (
              <dd class="row">
                <IconButton icon="plus" label={t.onlyThis} onClick={() => add(is(field, value))} />
                <IconButton icon="minus" label={t.notThis} onClick={() => add(isNot(field, value))} />
                <IconButton icon="bars" label={`${t.breakDownBy} ${field}`} onClick={() => go({ by: field })} />
              </dd>
            )}
          </div>
        ))}
      </dl>
    </div>
  );
}
