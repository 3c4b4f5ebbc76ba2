import { type Metric, onCLS, onFCP, onINP, onLCP, onTTFB } from "web-vitals";
import { guard, listen, onHidden } from "./guard";
import { takeLoadTimes } from "./loadtimes";
import type { Fields, Send } from "./transport";

/** How long a measurement waits for others to share its beacon. */
const gatherWait = 1000;

/** Reports each vital once, for the page that was loaded, wherever a single-page app has moved since. */
export function watchVitals(send: Send, landing: Fields): void {
  const seen = new Set<string>();
  let gathered: Fields = {};

  const flush = guard(() => {
    const fields = Object.assign(gathered, takeLoadTimes());
    gathered = {};
    if (Object.keys(fields).length) send("vitals", Object.assign(fields, { page: landing.page }));
  });

  function record({ name, value, navigationType }: Metric): void {
    // A return through the back/forward cache loads nothing, and its times would flatter the page.
    if (seen.has(name) || navigationType === "back-forward-cache") return;
    seen.add(name);
    // As text, since a number that is zero is not sent.
    gathered[name.toLowerCase()] = String(+value.toFixed(name === "CLS" ? 4 : 0));
    setTimeout(flush, gatherWait);
  }

  // web-vitals hears of hiding first, in the capture phase, so its last reports are in by then.
  onHidden(flush);
  listen("DOMContentLoaded", () => setTimeout(flush, gatherWait));
  for (const watch of [onTTFB, onFCP, onLCP, onCLS, onINP]) guard(() => watch(record))();
}
