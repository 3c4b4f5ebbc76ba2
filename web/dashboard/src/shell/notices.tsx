import { conditionOf, type Flow } from "../api/status";
import { Icon } from "../parts/icon";
import { Link } from "../parts/link";
import { useDashboard } from "../state/context";
import { parseFilter } from "../state/filters";
import { fieldName, whole } from "../text/format";
import { t } from "../text/language";

/** Says when the numbers may be missing events. */
export function PipelineNotices({ flow: { status, delivered } }: { flow: Flow }) {
  const problems = status.inputs.filter((input) => input.failing).map((input) => t.inputFailing(input.name));
  for (const output of status.outputs) {
    const condition = conditionOf(output, delivered.get(output.name));
    if (condition === "failing") problems.push(t.outputFailing(output.name, whole(output.pending)));
    if (condition === "behind") problems.push(t.outputBehind(output.name, whole(output.pending)));
  }
  if (problems.length === 0) return null;
  return (
    <div class="notice fair" role="status">
      <Icon name="warning" />
      <p>{problems.join(" ")}</p>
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
