import { type Metric, onCLS, onFCP, onINP, onLCP, onTTFB } from "web-vitals";
import { guard, listen } from "./guard";
import { takeLoadTimes } from "./loadtimes";
import type { Fields, Send } from "./transport";

/** How long a measurement waits for others to share its beacon. */
const gatherWait = 1000;

/** Reports each vital once, for the page that was loaded, wherever a single-page app has moved since. */
export function watchVitals(send: Send, landing: Fields): void {
  const latest = new Map<string, string>();
  const sent = new Set<string>();

  function flush(hidden?: boolean): void {
    const fields = takeLoadTimes() || {};
    for (const [name, value] of latest) {
      // INP and CLS keep growing for as long as the page is in view.
      if (!sent.has(name) && (hidden || (name !== "inp" && name !== "cls"))) {
        sent.add(name);
        fields[name] = value;
      }
    }
    if (Object.keys(fields).length) send("vitals", Object.assign(fields, { page: landing.page }));
  }
  const flushSoon = () => setTimeout(guard(flush), gatherWait);

  function record({ name, value, navigationType }: Metric): void {
    // A return through the back/forward cache loads nothing, and its times would flatter the page.
    if (navigationType === "back-forward-cache") return;
    // As text, since a number that is zero is not sent.
    latest.set(name.toLowerCase(), String(+value.toFixed(name === "CLS" ? 4 : 0)));
    flushSoon();
  }

  // web-vitals hears of hiding first, in the capture phase, so its last reports are in by then.
  listen("visibilitychange", () => document.hidden && flush(true));
  listen("pagehide", () => flush());
  listen("DOMContentLoaded", flushSoon);
  // Without Array.at, web-vitals would throw from its own callbacks, where nothing can guard it.
  if (!Array.prototype.at) return;
  // Left to report once, web-vitals misses an interaction that comes just before leaving, such as a click on a link.
  for (const watch of [onTTFB, onFCP, onLCP, onCLS, onINP]) {
    guard(() => watch(record, { reportAllChanges: watch === onINP }))();
  }
}
