import { useState } from "preact/hooks";
import { FormDialog } from "../parts/dialog";
import { IconButton } from "../parts/icon";
import { Select } from "../parts/select";
import { useDashboard } from "../state/context";
import { neighbour, type Preset, presets, resolve } from "../state/range";
import { instantOf, startOfDay, wallTime } from "../state/zone";
import { spanName } from "../text/format";
import { t } from "../text/language";

type Choice = Preset | "span" | "custom";

export function RangePicker() {
  const { state, zone, go } = useDashboard();
  const { range } = state;
  const [editing, setEditing] = useState(false);
  const options = presets.map((preset): [Choice, string] => [preset, t.ranges[preset]]);
  if (typeof range !== "string") options.push(["span", spanName(range, zone)]);
  options.push(["custom", `${t.customRange}…`]);

  function choose(choice: Choice) {
    if (choice === "custom") setEditing(true);
    else if (choice !== "span") go({ range: choice });
  }
  const step = (direction: -1 | 1) => go({ range: neighbour(range, zone, Date.now(), direction) });
  const { to = Infinity } = resolve(range, zone, Date.now());
  return (
    <div class="range">
      <IconButton icon="left" label={t.earlier} onClick={() => step(-1)} />
      <Select label={t.range} value={typeof range === "string" ? range : "span"} options={options} onChange={choose} />
      <IconButton icon="right" label={t.later} disabled={to > Date.now()} onClick={() => step(1)} />
      {editing && <RangeDialog onClose={() => setEditing(false)} />}
    </div>
  );
}

function RangeDialog({ onClose }: { onClose(): void }) {
  const { state, zone, go } = useDashboard();
  const span = resolve(state.range, zone, Date.now());
  const asText = (instant: number) => new Date(wallTime(instant, zone)).toISOString().slice(0, 16);
  const [from, setFrom] = useState(asText(typeof state.range === "string" ? startOfDay(span.from, zone) : span.from));
  const [to, setTo] = useState(asText(span.to ?? startOfDay(Date.now(), zone, 1)));
  const asInstant = (text: string) => instantOf(Date.parse(`${text}Z`), zone);
  const limits = { min: "1970-01-02T00:00", max: "9999-01-01T00:00", required: true };
  return (
    <FormDialog
      title={`${t.customRange} · ${zone}`}
      problem={from && to && from >= to ? t.backwardsRange : undefined}
      onApply={() => go({ range: { from: asInstant(from), to: asInstant(to) } })}
      onClose={onClose}
    >
      <label>
        {t.from}
        <input
          type="datetime-local"
          data-focus
          {...limits}
          value={from}
          onInput={(event) => setFrom(event.currentTarget.value)}
        />
      </label>
      <label>
        {t.until}
        <input type="datetime-local" {...limits} value={to} onInput={(event) => setTo(event.currentTarget.value)} />
      </label>
    </FormDialog>
  );
}
