import { useEffect, useRef } from "preact/hooks";
import { first, timeOf } from "../api/events";
import { useNewest } from "../api/newest";
import type { StoredEvent } from "../api/types";
import { Link } from "../parts/link";
import { Empty, Load } from "../parts/states";
import { useDashboard } from "../state/context";
import { dayAround, resolve } from "../state/range";
import { time } from "../text/format";
import { t } from "../text/language";
import { FirstSteps, Waiting } from "./setup";

/** An empty overview says why it is empty. Before the very first beacon, it is the place to start. */
export function NoTraffic() {
  const { state, refresh } = useDashboard();
  const newest = useNewest("beacons", state.site);
  const awaited = useRef(false);
  useEffect(() => {
    if (newest.data && awaited.current) refresh();
    awaited.current = newest.data === null;
  }, [newest.data]);

  return (
    <Load of={newest}>
      {(beacon) =>
        beacon || state.site ? (
          <div class="card">
            <Reasons beacon={beacon} />
          </div>
        ) : (
          <FirstSteps>
            <Waiting />
          </FirstSteps>
        )
      }
    </Load>
  );
}

function Reasons({ beacon }: { beacon: StoredEvent | null }) {
  const { state, zone } = useDashboard();
  if (!beacon) return <Empty title={t.noTraffic} />;
  const at = timeOf(beacon);
  const { from, to = Infinity } = resolve(state.range, zone, Date.now());
  const inRange = from <= at && at < to;
  const filtered = state.filters.length > 0;
  const hiddenBot = first(beacon, "ua_device") === "bot" && !state.bots;
  return (
    <Empty title={filtered ? t.noMatches : t.noTraffic}>
      <p>
        {t.newestBeacon(`${time(at, zone, "fullDate")} ${time(at, zone, "clock")}`)} {hiddenBot && t.newestIsBot}
      </p>
      <div class="row">
        {filtered && (
          <Link class="button" to={{ filters: [] }}>
            {t.clearFilters}
          </Link>
        )}
        {hiddenBot && (
          <Link class="button" to={{ bots: true }}>
            {t.includeBots}
          </Link>
        )}
        <Link class="button" to={inRange ? { view: "explore", filters: [] } : { range: dayAround(at, zone) }}>
          {inRange ? t.seeInExplore : t.showThatDay}
        </Link>
      </div>
    </Empty>
  );
}
