import { guard, listen } from "./guard";
import { isDomReady, takeLoadTimes, watchHead } from "./loadtimes";
import { common } from "./tracker";
import type { Fields, Send } from "./transport";

/** How long the first pageview waits for the DOM, so that it can carry the title and the load times. */
const domWait = 1000;
/** How long a later one waits for the router to set the title, or to redirect. */
const routerWait = 100;

/** Reports this page and each that a single-page app moves to. Returns the first pageview, whose page may still change. */
export function watchPageviews(send: Send, hashRouting: boolean): Fields {
  let waiting: Fields | undefined;
  let timer: number | undefined;

  // A fragment such as #access_token=... is a secret, not a route.
  const currentPage = () => location.href.replace(hashRouting ? /#[^/?]*=.*/ : /#.*/, "");
  const withoutQuery = (page: string) => page.replace(/\?[^#]*/g, "");

  const flush = guard(() => {
    const view = waiting;
    waiting = undefined;
    clearTimeout(timer);
    if (view)
      send(
        "pageview",
        Object.assign(view, { title: document.title.slice(0, 300) }, view === landing && takeLoadTimes()),
      );
  });

  function open(referrer: unknown, wait: number): Fields {
    flush();
    common.page = currentPage();
    waiting = { page: common.page, referrer };
    const query = new URLSearchParams(`${location.search}&${(hashRouting && location.hash.split("?")[1]) || ""}`);
    for (const part of ["source", "medium", "campaign", "term", "content"]) {
      waiting[`utm_${part}`] = query.get(`utm_${part}`);
    }
    timer = setTimeout(flush, wait);
    return waiting;
  }

  const moved = guard((replaced?: boolean) => {
    const [from, to] = [common.page as string, currentPage()];
    if (to === from) return;
    // Replacing the address at once is a redirect, and replacing only its query keeps a filter or a search box.
    if (replaced && (waiting || withoutQuery(to) === withoutQuery(from))) {
      common.page = to;
      if (waiting) waiting.page = to;
    } else {
      open(from, routerWait);
    }
  });

  watchHead();
  const landing: Fields = open(document.referrer, isDomReady() ? 0 : domWait);
  listen("DOMContentLoaded", () => waiting === landing && flush());
  // Either may be the last chance to send.
  listen("pagehide", flush);
  listen("visibilitychange", flush);
  listen("pageshow", (event) => event.persisted && open("", 0));
  listen("popstate", () => moved());
  listen("hashchange", () => moved());
  for (const method of ["pushState", "replaceState"] as const) {
    const original = history[method];
    history[method] = function (this: History, ...args) {
      const result = original.apply(this, args);
      moved(method === "replaceState");
      return result;
    };
  }
  return landing;
}
