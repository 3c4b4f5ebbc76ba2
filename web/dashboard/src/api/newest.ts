import { useDashboard } from "../state/context";
import { getEvents } from "./client";
import { type Loaded, useLoad } from "./load";
import type { StoredEvent } from "./types";

/** Watches for the newest beacon of all time. The data is null while there is none. */
export function useNewestBeacon(site: string): Loaded<StoredEvent | null> {
  const { revision } = useDashboard();
  const parameters = { site, scope: "beacons", from: new Date(0).toISOString(), limit: 1, total: false };
  return useLoad(
    `${revision} ${site}`,
    async (signal, known) => {
      const from = known?.["@timestamp"] ?? parameters.from;
      return (await getEvents({ ...parameters, from }, signal)).events[0] ?? null;
    },
    2000,
  );
}
