import { useQuery } from "../api/query";
import type { Dimension, Overview } from "../api/types";
import { TOP_ROWS, TopRows } from "../parts/breakdown";
import { Card } from "../parts/card";
import { Load } from "../parts/states";
import { useDashboard } from "../state/context";
import { named, t } from "../text/language";
import { NoTraffic } from "./no-traffic";
import { Traffic } from "./traffic";

const bands: [layout: string, Dimension[]][] = [
  ["halves", ["page", "source"]],
  ["thirds", ["ua_browser", "ua_os", "ua_device"]],
  ["halves", ["arg_utm_campaign", "country"]],
];

export function OverviewView() {
  const { interval } = useDashboard().state;
  const loaded = useQuery<Overview>("overview", { interval, limit: TOP_ROWS });
  return (
    <Load of={loaded} height={420}>
      {(overview) => {
        const { pageviews, events, errors } = overview.summary;
        if (pageviews + events + errors === 0) return <NoTraffic />;
        return (
          <>
            <Traffic overview={overview} />
            {bands.map(([layout, fields]) => (
              <div key={fields[0]} class={layout}>
                {fields.map((field) => (
                  <Card key={field} title={t.dimensions[field]} hint={named(t.definitions, field)}>
                    <TopRows breakdown={overview.breakdowns[field]} />
                  </Card>
                ))}
              </div>
            ))}
          </>
        );
      }}
    </Load>
  );
}
