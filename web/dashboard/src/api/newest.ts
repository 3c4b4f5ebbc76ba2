import { useDashboard } from "../state/context";
import { getEvents } from "./client";
import { type Loaded, useLoad } from "./load";
import type { StoredEvent } from "./types";

/** Watches for the newest event of all time. The data is null while there is none. */
export function useNewest(scope: "beacons" | "all", site = ""): Loaded<StoredEvent | null> {
  const { revision } = useDashboard();
  const parameters = { site, scope, from: new Date(0).toISOString(), limit: 1, total: false };
  return useLoad(
    `${revision} ${scope} ${site}`,
    async (signal, known) => {
      const from = known?.["@timestamp"] ?? parameters.from;
      return (await getEvents({ ...parameters, from }, signal)).events[0] ?? null;
    },
    2000,
  );
}
