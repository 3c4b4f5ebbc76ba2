import type { Fields } from "./transport";

const navigation = () => performance.getEntriesByType("navigation")[0] as PerformanceNavigationTiming | undefined;

let bodySeen = 0;
let taken = false;

export const isDomReady = (): boolean =>
  document.readyState === "complete" || !!navigation()?.domContentLoadedEventStart;

/** Notes when the head ends, which only a script that runs before then can see. */
export function watchHead(): void {
  if (document.body) return;
  const observer = new MutationObserver(() => {
    if (!document.body) return;
    bodySeen = performance.now();
    observer.disconnect();
  });
  observer.observe(document.documentElement, { childList: true });
}

/** Returns when the last of the scripts and styles that hold up the head arrived. */
function headArrived(): number {
  const blockers = document.head.querySelectorAll<HTMLScriptElement & HTMLLinkElement>(
    "script[src],link[rel=stylesheet]",
  );
  return Array.from(blockers)
    .filter((element) => !element.async && !element.defer && element.type !== "module")
    .map(
      (element) =>
        performance.getEntriesByName(element.src || element.href)[0] as PerformanceResourceTiming | undefined,
    )
    .reduce((latest, entry) => Math.max(latest, entry?.responseEnd || 0), bodySeen);
}

/**
 * Returns ht, lt and drt the first time that it is called with the DOM ready.
 * They count from the first byte of the page, which is about when alog's snippet would have run.
 */
export function takeLoadTimes(): Fields | undefined {
  const page = navigation();
  if (taken || !page?.domContentLoadedEventStart) return;
  taken = true;
  // As text, since a number that is zero is not sent.
  const since = (time: number) => String(Math.max(0, Math.round(time - page.responseStart)));
  return {
    ht: since(Math.min(headArrived(), page.domInteractive)),
    lt: since(page.domInteractive),
    drt: since(page.domContentLoadedEventStart),
  };
}
