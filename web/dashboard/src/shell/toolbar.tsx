import { useState } from "preact/hooks";
import { get } from "../api/client";
import { useLoad } from "../api/load";
import { selection, selectionKey, useQuery } from "../api/query";
import type { Values } from "../api/types";
import { Hint } from "../parts/hint";
import { Icon, IconButton } from "../parts/icon";
import { Select } from "../parts/select";
import { useDashboard } from "../state/context";
import { filtersFor } from "../state/state";
import { whole } from "../text/format";
import { t } from "../text/language";
import { Chips } from "./chips";
import { FilterDialog } from "./filter-dialog";
import { OptionsDialog } from "./options-dialog";
import { RangePicker } from "./range-picker";

export function Toolbar() {
  const { zone, refresh } = useDashboard();
  const [dialog, setDialog] = useState<"filter" | "options">();
  const close = () => setDialog(undefined);
  return (
    <>
      <div class="toolbar">
        <div class="row">
          <SitePicker />
          <LiveVisitors />
        </div>
        <div class="row">
          <button type="button" class="button" onClick={() => setDialog("filter")}>
            <Icon name="filter" /> {t.filter}
          </button>
          <button type="button" class="button" title={`${t.timeZone}: ${zone}`} onClick={() => setDialog("options")}>
            <Icon name="options" /> {t.options}
            <span class="muted clip">{zone.split("/").at(-1)?.replaceAll("_", " ")}</span>
          </button>
        </div>
        <div class="row">
          <RangePicker />
          <IconButton icon="refresh" label={t.refresh} onClick={refresh} />
        </div>
        {dialog === "filter" && <FilterDialog onClose={close} />}
        {dialog === "options" && <OptionsDialog onClose={close} />}
      </div>
      <Chips />
    </>
  );
}

function SitePicker() {
  const { state, go } = useDashboard();
  const unfiltered = { site: "", filter: [], rule: [], q: "", bots: state.bots };
  const seen = useQuery<{ sites: Values["values"] }>("sites", unfiltered).data?.sites ?? [];
  const sites = new Set(["", ...seen.map(({ value }) => value), state.site]);
  return (
    <Select
      label={t.site}
      value={state.site}
      options={[...sites].map((site) => [site, site || t.allSites])}
      onChange={(site) => go({ site })}
    />
  );
}

function LiveVisitors() {
  const dashboard = useDashboard();
  const { filters, bots } = dashboard.state;
  const parameters = {
    ...selection(dashboard),
    from: "",
    to: "",
    q: "",
    bots,
    filter: filtersFor("overview", filters),
  };
  const load = (signal: AbortSignal) => get<{ live: number }>("live", parameters, signal);
  const { data, error } = useLoad(selectionKey(dashboard), load, 5000);
  if (!data || error) return null;
  const text = t.liveVisitors(whole(data.live));
  return (
    <span class="live">
      <span class={data.live > 0 ? "key good" : "key faint"}>{text}</span>
      <Hint about={text} text={t.definitions.live} />
    </span>
  );
}
