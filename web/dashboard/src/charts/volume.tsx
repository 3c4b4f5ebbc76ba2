import { useQuery } from "../api/query";
import type { Series } from "../api/types";
import { Load } from "../parts/states";
import { TimeChart } from "./time-chart";

/** How many events of a scope there were, over time. */
export function Volume({ scope, name, height = 180 }: { scope: string; name: string; height?: number }) {
  const loaded = useQuery<Series>("series", { scope });
  const tone = scope === "errors" ? "poor" : "accent";
  return (
    <Load of={loaded} height={height}>
      {({ interval, points }) => (
        <TimeChart
          label={name}
          height={height}
          interval={interval}
          times={points.map((point) => point.time)}
          traces={[{ name, tone, shape: "bars", values: points.map((point) => point.count) }]}
        />
      )}
    </Load>
  );
}
