import type { ComponentChildren } from "preact";
import { first, timeOf } from "../api/events";
import { useNewest } from "../api/newest";
import { CopyableCode } from "../parts/code";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { Load } from "../parts/states";
import { useDashboard } from "../state/context";
import { dayAround } from "../state/range";
import { ago } from "../text/format";
import { t } from "../text/language";

export function SetupView() {
  const { setup } = useDashboard();
  return (
    <FirstSteps>{setup.queries ? <Arrival /> : <Link to={{ view: "pipeline" }}>{t.seePipeline}</Link>}</FirstSteps>
  );
}

/** The children say whether beacons arrive. */
export function FirstSteps({ children }: { children: ComponentChildren }) {
  const { beacon_url: collector, demo } = useDashboard().setup;
  return (
    <section class="card setup" aria-label={t.views.setup}>
      <h2>{t.welcome}</h2>
      <p class="muted">{t.welcomeHelp}</p>
      <ol>
        <li>
          <h3>{t.pasteTag}</h3>
          <CopyableCode text={`<script defer src="${collector || "https://COLLECTOR"}/alog.js" data-auto></script>`} />
          {!collector && <small>{t.noCollector}</small>}
          {/^https?:\/\/(127\.|localhost\b|\[::1\])/.test(collector) && <small>{t.loopbackOnly}</small>}
        </li>
        {demo && (
          <li>
            <h3>{t.tryDemo}</h3>
            <p class="muted">{t.tryDemoHelp}</p>
            <a
              class="button primary"
              href="demo/?utm_source=dashboard&utm_campaign=first-run"
              target="_blank"
              rel="noopener"
            >
              {t.openDemo}
            </a>
          </li>
        )}
        <li>
          <h3>{t.watch}</h3>
          <div role="status">{children}</div>
        </li>
      </ol>
    </section>
  );
}

/** A first try with curl, or a log line, is stored but is no page's beacon, and would seem lost. */
export function Waiting() {
  const { zone } = useDashboard();
  const other = useNewest("all").data;
  return (
    <>
      <p class="key fair pulse">{t.waiting}</p>
      {/* A beacon may be seen here a moment before the wait ends. */}
      {other && !first(other, "arg_t") && (
        <p class="muted">
          {t.otherEvents}{" "}
          <Link to={{ view: "explore", range: dayAround(timeOf(other), zone), site: "", filters: [] }}>
            {t.seeInExplore}
          </Link>
        </p>
      )}
    </>
  );
}

function Arrival() {
  return (
    <Load of={useNewest("beacons")} height={24}>
      {(beacon) =>
        beacon ? (
          <div class="notice good">
            <Icon name="check" />
            <p>{t.arrived(first(beacon, "site"), ago(timeOf(beacon)))}</p>
            <Link to={{ view: "overview" }}>{t.openOverview}</Link>
          </div>
        ) : (
          <Waiting />
        )
      }
    </Load>
  );
}
