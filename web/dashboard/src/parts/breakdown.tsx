import { useState } from "preact/hooks";
import { apiAddress } from "../api/client";
import { selection, useQuery } from "../api/query";
import type { Breakdown } from "../api/types";
import { useDashboard } from "../state/context";
import { is } from "../state/filters";
import type { Parameters } from "../state/state";
import { count, fieldName, valueName, whole } from "../text/format";
import { named, t } from "../text/language";
import { Card } from "./card";
import { Dialog } from "./dialog";
import { Icon } from "./icon";
import { Load } from "./states";
import { BarTable, type Column, visitorsColumn } from "./table";

type Row = Breakdown["rows"][number];

export const TOP_ROWS = 8;
export const MAX_ROWS = 500;

/** A pageview without a source may also be a move within the site, which names its referrer. */
const DIRECT = [is("source", ""), is("arg_referrer", "")];

/** The rows, with the events that lack the field among them. Most visits have no campaign, and that is no news. */
function rowsOf({ by, scope, rows, more, missing }: Breakdown): Row[] {
  const overviewOnly = scope === "pageviews" && (by === "arg_utm_campaign" || (by === "country" && rows.length === 0));
  if (missing.count === 0 || overviewOnly) return rows;
  const all = [...rows, { ...missing, value: "" }].sort((a, b) => b.count - a.count);
  return more ? all.slice(0, rows.length) : all;
}

const titleOf = (field: string) => named(t.dimensions, field) ?? fieldName(field);

function whyNoPage({ missing: { reasons } }: Breakdown): string | undefined {
  return reasons && [...reasons.map(({ reason, count }) => t.noPage[reason](whole(count))), t.noPageFix].join(" ");
}

function BreakdownTable({ breakdown }: { breakdown: Breakdown }) {
  const { by, scope, missing } = breakdown;
  const hasDirect = by === "source" && scope === "pageviews" && missing.count > 0;
  return hasDirect ? <Sources breakdown={breakdown} /> : <Rows breakdown={breakdown} />;
}

function Sources({ breakdown }: { breakdown: Breakdown }) {
  const { filters } = useDashboard().state;
  const direct = useQuery<Breakdown>("breakdown", {
    by: "source",
    scope: "pageviews",
    filter: [...filters, ...DIRECT],
  });
  return <Load of={direct}>{({ missing }) => <Rows breakdown={{ ...breakdown, missing }} direct />}</Load>;
}

/** With `direct`, the events that lack the field are direct visits. */
function Rows({ breakdown, direct }: { breakdown: Breakdown; direct?: boolean }) {
  const { by, scope } = breakdown;
  const rows = rowsOf(breakdown);
  if (rows.length === 0) {
    const advice = scope === "pageviews" && named({ arg_utm_campaign: t.noCampaigns, country: t.noCountries }, by);
    return <p class="nothing">{advice || t.nothingHere}</p>;
  }
  const columns: Column<Row>[] = [{ name: named(t.totals, scope) ?? t.count, cell: (row) => count(row.count) }];
  if (scope !== "all") columns.push(visitorsColumn);
  return (
    <BarTable
      rows={rows}
      name={fieldName(by)}
      label={(row) => (direct && !row.value ? t.direct : valueName(by, row.value))}
      note={(row) => (row.value === "" ? whyNoPage(breakdown) : undefined)}
      size={(row) => row.count}
      filters={(row) => (direct && !row.value ? DIRECT : [is(by, row.value)])}
      columns={columns}
    />
  );
}

function AllRows({ parameters, onClose }: { parameters: Parameters; onClose(): void }) {
  const dashboard = useDashboard();
  const loaded = useQuery<Breakdown>("breakdown", { ...parameters, limit: MAX_ROWS });
  const csv = apiAddress("breakdown", { ...selection(dashboard), ...parameters, limit: MAX_ROWS, format: "csv" });
  return (
    <Dialog title={titleOf(String(parameters.by))} onClose={onClose}>
      <div class="scroll">
        <Load of={loaded}>{(breakdown) => <BreakdownTable breakdown={breakdown} />}</Load>
      </div>
      <footer>
        {loaded.data?.more && <p class="muted">{t.firstRows(whole(MAX_ROWS))}</p>}
        <a class="button" href={csv} download>
          <Icon name="download" /> {t.download("CSV")}
        </a>
      </footer>
    </Dialog>
  );
}

/** The top rows of a breakdown, with a way to the rest. */
export function TopRows({ breakdown }: { breakdown: Breakdown }) {
  const { state } = useDashboard();
  // Holding the filters that it was opened under closes the dialog when a click on a row changes them.
  const [openUnder, setOpenUnder] = useState<string[]>();
  const { by, scope, more } = breakdown;
  return (
    <>
      <BreakdownTable breakdown={breakdown} />
      {more && (
        <button type="button" class="more" onClick={() => setOpenUnder(state.filters)}>
          {t.showAll}
        </button>
      )}
      {openUnder === state.filters && <AllRows parameters={{ by, scope }} onClose={() => setOpenUnder(undefined)} />}
    </>
  );
}

export function BreakdownCard({ by, scope }: { by: string; scope: string }) {
  const loaded = useQuery<Breakdown>("breakdown", { by, scope, limit: TOP_ROWS });
  return (
    <Card title={titleOf(by)}>
      <Load of={loaded}>{(breakdown) => <TopRows breakdown={breakdown} />}</Load>
    </Card>
  );
}
