import { useEffect, useState } from "preact/hooks";
import { get } from "../api/client";
import { useLoad } from "../api/load";
import type { Setup, Status } from "../api/types";
import { Link } from "../parts/link";
import { Empty } from "../parts/states";
import { DashboardContext, useNavigation } from "../state/context";
import { isZone } from "../state/zone";
import { t } from "../text/language";
import { ErrorsView } from "../views/errors";
import { EventsView } from "../views/events";
import { ExploreView } from "../views/explore";
import { OverviewView } from "../views/overview";
import { PerformanceView } from "../views/performance";
import { PipelineView } from "../views/pipeline";
import { SetupView } from "../views/setup";
import { Header } from "./header";
import { FilterNotice, PipelineNotices } from "./notices";
import { Toolbar } from "./toolbar";

const reports = {
  overview: OverviewView,
  performance: PerformanceView,
  errors: ErrorsView,
  events: EventsView,
  explore: ExploreView,
};

export function App({ setup, onSignOut }: { setup: Setup; onSignOut?(): void }) {
  const { state, go } = useNavigation();
  const { view } = state;
  const [revision, setRevision] = useState(0);
  const refresh = () => setRevision((count) => count + 1);
  const zone = [state.tz, setup.timezone].find(isZone) ?? "UTC";
  const status = useLoad("status", (signal) => get<Status>("status", {}, signal), view === "pipeline" ? 2000 : 10_000);
  useEffect(() => {
    document.title = [t.views[view], state.site, "alogd"].filter(Boolean).join(" · ");
    document.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [view, state.site]);

  function content() {
    if (view === "pipeline") return <PipelineView loaded={status} />;
    if (view === "setup") return <SetupView />;
    if (!setup.queries) return <NoQueries />;
    const Report = reports[view];
    return (
      <>
        <Toolbar />
        <FilterNotice />
        <Report />
      </>
    );
  }
  return (
    <DashboardContext.Provider value={{ state, go, setup, zone, revision, refresh }}>
      <Header onSignOut={onSignOut} />
      <main class="page stack" tabIndex={-1}>
        <h1 class="unseen">{t.views[view]}</h1>
        {view !== "pipeline" && status.data && <PipelineNotices status={status.data} />}
        {content()}
      </main>
    </DashboardContext.Provider>
  );
}

function NoQueries() {
  return (
    <div class="card">
      <Empty title={t.noQueries}>
        <p>{t.noQueriesHelp}</p>
        <Link class="button primary" to={{ view: "pipeline" }}>
          {t.seePipeline}
        </Link>
      </Empty>
    </div>
  );
}
