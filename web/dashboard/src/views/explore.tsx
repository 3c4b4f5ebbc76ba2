import { useLayoutEffect, useState } from "preact/hooks";
import { apiAddress } from "../api/client";
import { selection, useQuery } from "../api/query";
import type { Breakdown } from "../api/types";
import { Volume } from "../charts/volume";
import { TopRows } from "../parts/breakdown";
import { Card } from "../parts/card";
import { FieldPicker } from "../parts/field-picker";
import { Icon } from "../parts/icon";
import { Select } from "../parts/select";
import { Load } from "../parts/states";
import { useDashboard } from "../state/context";
import { resolve } from "../state/range";
import { t } from "../text/language";
import { EventList } from "./event-list";

export function ExploreView() {
  const { state, go } = useDashboard();
  const scope = state.scope || "all";
  const by = state.by || "arg_t";
  const breakdown = useQuery<Breakdown>("breakdown", { by, scope, limit: 15 });
  return (
    <>
      <section class="card" aria-label={t.search}>
        <SearchBar scope={scope} />
        <Volume scope={scope} name={t.totals.events} height={130} />
      </section>
      <div class="explore">
        <EventList scope={scope} actions={<Downloads scope={scope} />} />
        <Card title={t.breakDownBy}>
          <FieldPicker label={t.breakDownBy} field={by} onPick={(field) => go({ by: field })} />
          <Load of={breakdown}>{(data) => <TopRows breakdown={data} />}</Load>
        </Card>
      </div>
    </>
  );
}

function SearchBar({ scope }: { scope: string }) {
  const { state, zone, go } = useDashboard();
  const [text, setText] = useState(state.q);
  useLayoutEffect(() => setText(state.q), [state.q]);

  function search(event: Event) {
    event.preventDefault();
    go({ q: text.trim() });
  }
  function type(typed: string) {
    setText(typed);
    if (typed === "") go({ q: "" });
  }
  function toggleLive() {
    // A range that has ended gets no new events.
    const ended = resolve(state.range, zone, Date.now()).to !== undefined;
    go(ended && !state.live ? { live: true, range: "30m" } : { live: !state.live });
  }
  return (
    <form class="search" onSubmit={search}>
      <input
        type="search"
        aria-label={t.search}
        placeholder={t.searchHelp}
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
      />
      <button type="submit" class="button">
        {t.search}
      </button>
      <Select
        label={t.scope}
        value={scope}
        options={Object.entries(t.scopes)}
        onChange={(chosen) => go({ scope: chosen })}
      />
      <button type="button" class="button" aria-pressed={state.live} onClick={toggleLive}>
        <span class={state.live ? "key good pulse" : "key faint"}>{t.liveTail}</span>
      </button>
    </form>
  );
}

function Downloads({ scope }: { scope: string }) {
  const selected = selection(useDashboard());
  return (
    <div class="row">
      {Object.entries({ csv: "CSV", jsonl: t.jsonLines }).map(([format, name]) => (
        <a
          key={format}
          class="button"
          href={apiAddress("export", { ...selected, scope, format })}
          title={t.download(name)}
          download
        >
          <Icon name="download" /> {name}
        </a>
      ))}
    </div>
  );
}
