import type { Status } from "../api/types";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { useDashboard } from "../state/context";
import { parseFilter } from "../state/filters";
import { fieldName } from "../text/format";
import { t } from "../text/language";

/** Says when the numbers cannot be trusted. */
export function PipelineNotices({ status: { dashboard_behind: behind, problems = [] } }: { status: Status }) {
  const has = (kind: string) => problems.some((problem) => problem.kind === kind);
  const warnings = [has("full") ? t.dataRefused : behind && t.dataBehind, has("mixed_keys") && t.mixedKeys];
  if (!warnings.some(Boolean)) return null;
  return (
    <div class="notice fair" role="status">
      <Icon name="warning" />
      <p>{warnings.filter(Boolean).join(" ")}</p>
      <Link to={{ view: "pipeline" }}>{t.seePipeline}</Link>
    </div>
  );
}

/** Says why a filter that was carried over from the overview leaves little here. */
export function FilterNotice() {
  const { view, filters } = useDashboard().state;
  const field = filters
    .map((text) => parseFilter(text)?.field ?? "")
    .find((name) => /^(source$|arg_referrer$|arg_utm_)/.test(name));
  if (!field || view === "overview" || view === "explore") return null;
  return (
    <div class="notice accent">
      <Icon name="info" />
      <p>{t.pageviewFilter(fieldName(field))}</p>
    </div>
  );
}
