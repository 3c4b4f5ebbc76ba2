import { useDashboard } from "../state/context";
import { ago, type TimeStyle, time } from "../text/format";

/** A time in the dashboard's zone, or how long ago it was, with the exact time on hover. */
export function When({ at, as }: { at: string; as: TimeStyle | "ago" }) {
  const { zone } = useDashboard();
  const instant = Date.parse(at);
  return (
    <time dateTime={at} title={time(instant, zone, "exact")}>
      {as === "ago" ? ago(instant) : time(instant, zone, as)}
    </time>
  );
}
