/** Round values from zero to at least `largest`, for an axis. Counts get no fractions. */
export function ticks(largest: number, integers: boolean): number[] {
  const rough = (largest || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const step = integers ? Math.max(1, round) : round;
  return Array.from({ length: Math.max(1, Math.ceil(largest / step)) + 1 }, (_, i) => i * step);
}

export type Point = readonly [x: number, y: number];

/** An SVG path through the points, broken where one is missing. A point alone is a line of no length: a dot. */
export function linePath(points: (Point | undefined)[]): string {
  return points
    .map((point, i) => {
      const at = point?.map((value) => value.toFixed(1)).join(" ");
      return !at ? "" : points[i - 1] ? `L${at}` : `M${at}h0`;
    })
    .join("");
}
