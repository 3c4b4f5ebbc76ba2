// Clock times in a named zone. An instant is milliseconds since 1970. A wall time is what the zone's clocks
// show, held as the instant at which UTC's clocks show the same.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function isZone(name: string): boolean {
  try {
    // Browsers also take offsets such as +08:00, which the API does not.
    return /^[A-Z]/.test(new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}

function offsetAt(instant: number, zone: string): number {
  const text = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" }).format(instant);
  const [, sign, hours, minutes] = /GMT([+-])(\d\d):(\d\d)/.exec(text) ?? [];
  return sign ? Number(`${sign}1`) * (Number(hours) * HOUR + Number(minutes) * MINUTE) : 0;
}

export function wallTime(instant: number, zone: string): number {
  return instant + offsetAt(instant, zone);
}

/** Of a wall time that comes twice this gives the first, and one that is skipped moves forward with the clocks. */
export function instantOf(wall: number, zone: string): number {
  const early = wall - offsetAt(wall - DAY, zone);
  const late = wall - offsetAt(wall + DAY, zone);
  return wallTime(early, zone) !== wall && wallTime(late, zone) === wall ? late : early;
}

/** The first instant of the day that is `days` after the instant's own. */
export function startOfDay(instant: number, zone: string, days = 0): number {
  return instantOf((Math.floor(wallTime(instant, zone) / DAY) + days) * DAY, zone);
}

/** The same time on the clock, some days later. */
export function addDays(instant: number, zone: string, days: number): number {
  return instantOf(wallTime(instant, zone) + days * DAY, zone);
}
