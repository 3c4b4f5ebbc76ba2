import type { Problem, Stage, Status } from "./types";

export type Side = "input" | "output";

const tones: Partial<Record<string, string>> = { full: "poor", failing: "poor" };

/** Red for what stops events, amber for what needs a look. */
export const toneOf = ({ kind }: Problem) => tones[kind] ?? "fair";

/** The worst problem of an input or output. */
export function problemOf({ problems = [] }: Status, side: Side, { name }: Stage): Problem | undefined {
  return problems.find((problem) => problem[side] === name);
}
