import type { Output, Status } from "./types";

/** A ledger, with the events per second since the one before. */
export interface Flow {
  status: Status;
  /** When it was read, in milliseconds. */
  at: number;
  accepted: Map<string, number>;
  delivered: Map<string, number>;
}

export function flowOf(status: Status, at: number, previous?: Flow): Flow {
  const rates = <S extends { name: string }>(now: S[], before: S[] | undefined, count: (stage: S) => number) =>
    new Map(
      now.flatMap((stage): [string, number][] => {
        const earlier = before?.find(({ name }) => name === stage.name);
        if (!previous || !earlier || at <= previous.at) return [];
        return [[stage.name, (Math.max(0, count(stage) - count(earlier)) * 1000) / (at - previous.at)]];
      }),
    );
  return {
    status,
    at,
    accepted: rates(status.inputs, previous?.status.inputs, (input) => input.accepted),
    delivered: rates(status.outputs, previous?.status.outputs, (output) => output.delivered),
  };
}

export type Condition = "healthy" | "failing" | "behind" | "removed";

// An output is far behind when its backlog is more than a few batches and would take this long to deliver.
const BEHIND_EVENTS = 10_000;
const BEHIND_SECONDS = 30;

export function conditionOf(output: Output, rate: number | undefined): Condition {
  if (!output.configured) return "removed";
  if (output.failing) return "failing";
  const behind = rate !== undefined && output.pending > Math.max(BEHIND_EVENTS, rate * BEHIND_SECONDS);
  return behind ? "behind" : "healthy";
}
