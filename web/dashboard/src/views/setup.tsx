import type { ComponentChildren } from "preact";
import { first, timeOf } from "../api/events";
import { useNewestBeacon } from "../api/newest";
import { CopyableCode } from "../parts/code";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { Load } from "../parts/states";
import { useDashboard } from "../state/context";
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

export function Waiting() {
  return <p class="key fair pulse">{t.waiting}</p>;
}

function Arrival() {
  return (
    <Load of={useNewestBeacon("")} height={24}>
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
