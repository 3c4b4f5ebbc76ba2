import assert from "node:assert/strict";
import { test } from "node:test";
import { comparison, neighbour, resolve, type Span } from "./range";
import { instantOf } from "./zone";

const NEW_YORK = "America/New_York";
const at = Date.parse;
const span = (from: string, to: string): Span => ({ from: at(from), to: at(to) });

test("a day on which the clocks change has 23 or 25 hours", () => {
  assert.deepEqual(
    resolve("yesterday", NEW_YORK, at("2025-03-10T12:00Z")),
    span("2025-03-09T05:00Z", "2025-03-10T04:00Z"),
  );
  assert.deepEqual(
    resolve("yesterday", NEW_YORK, at("2025-11-03T12:00Z")),
    span("2025-11-02T04:00Z", "2025-11-03T05:00Z"),
  );
});

test("today begins at the zone's midnight, or when the clocks skip it", () => {
  assert.equal(resolve("today", "Asia/Kathmandu", at("2025-06-01T20:00Z")).from, at("2025-06-01T18:15Z"));
  assert.equal(resolve("today", "America/Santiago", at("2025-09-07T15:00Z")).from, at("2025-09-07T04:00Z"));
});

test("a time that comes twice is the first", () => {
  assert.equal(instantOf(at("2025-11-02T01:30Z"), NEW_YORK), at("2025-11-02T05:30Z"));
});

test("stepping keeps to midnights across a change of the clocks", () => {
  const day = span("2025-03-08T05:00Z", "2025-03-09T05:00Z");
  const next = neighbour(day, NEW_YORK, 0, 1);
  assert.deepEqual(next, span("2025-03-09T05:00Z", "2025-03-10T04:00Z"));
  assert.deepEqual(neighbour(next, NEW_YORK, 0, -1), day);
});

test("a morning is compared with the morning before", () => {
  assert.deepEqual(
    comparison("today", NEW_YORK, at("2025-03-09T13:00Z")),
    span("2025-03-08T05:00Z", "2025-03-08T14:00Z"),
  );
});
