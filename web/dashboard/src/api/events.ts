// Reading stored events, which may hold any JSON.
import type { EventPage, StoredEvent } from "./types";

const asText = (value: unknown) => (typeof value === "string" ? value : value == null ? "" : JSON.stringify(value));

/** A field's value, or the first of its values. */
export function first(event: StoredEvent, field: string): string {
  return asText([event[field]].flat()[0]);
}

/** Every value of an event under the name that filters know it by: nested members have dotted paths. */
export function fieldsOf(value: unknown, path = ""): [field: string, value: string][] {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, path));
  if (typeof value !== "object" || value === null) return [[path, asText(value)]];
  return Object.entries(value).flatMap(([name, member]) => fieldsOf(member, path ? `${path}.${name}` : name));
}

export const kindOf = (event: StoredEvent) => first(event, "arg_t") || first(event, "type");

const TELLING_FIELDS = new Map([
  ["pageview", ["arg_title"]],
  ["event", ["arg_eventCategory", "arg_eventAction", "arg_eventLabel"]],
  ["exception", ["arg_exDescription"]],
  ["timing", ["arg_timingCategory", "arg_timingVar", "arg_timingValue"]],
]);
const ROUTINE_ARGUMENTS = ["arg_t", "arg_ts", "arg_sid", "arg_page", "arg_site"];

/** One line that says what happened. */
export function gist(event: StoredEvent): string {
  const telling = TELLING_FIELDS.get(first(event, "arg_t"));
  if (telling) return joined(event, telling);
  if (event.message) return first(event, "message");
  const fields = fieldsOf(event).filter(([name]) =>
    event.arg_t ? name.startsWith("arg_") && !ROUTINE_ARGUMENTS.includes(name) : !/^(@|event_id$|type$)/.test(name),
  );
  return fields.map(([name, value]) => `${name.replace(/^arg_/, "")}=${value}`).join(" · ");
}

export function joined(event: StoredEvent, fields: string[]): string {
  return fields
    .map((field) => first(event, field))
    .filter(Boolean)
    .join(" · ");
}

export const timeOf = (event: StoredEvent) => Date.parse(event["@timestamp"]);

/** The most events that a live tail holds. */
export const TAIL_LENGTH = 200;

/** Adds a poll's answer to a live tail. An event can arrive after a newer one, so the two overlap. */
export function tailed(shown: StoredEvent[], poll: EventPage): StoredEvent[] {
  // More came than a page holds: joining it to the old events would hide the gap between them.
  if (poll.next) return poll.events;
  const polled = new Set(poll.events.map((event) => event.event_id));
  return [...poll.events, ...shown.filter((event) => !polled.has(event.event_id))]
    .sort((a, b) => timeOf(b) - timeOf(a))
    .slice(0, TAIL_LENGTH);
}
