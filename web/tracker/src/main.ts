import { defaultTracker, install } from "./api";
import { watchErrors } from "./errors";
import { guard } from "./guard";
import { watchPageviews } from "./pageviews";
import { earlier } from "./session";
import { common } from "./tracker";
import { type Send, transport } from "./transport";
import { watchVitals } from "./vitals";

/** Does what data-auto asks, through the default tracker, so that the page's fields and listeners apply. */
function reportAutomatically(script: HTMLScriptElement): void {
  const { endpoint, site, hash } = script.dataset;
  transport.endpoint = endpoint || new URL("t.gif", script.src).href;
  defaultTracker.set("postUrl", transport.endpoint);
  defaultTracker.ready = true;
  common.site = site;
  earlier.auto = true;

  const send: Send = (type, fields) => defaultTracker.deliver(type, fields, transport.endpoint);
  watchErrors(send);
  const landing = watchPageviews(send, isOn(hash));
  guard(watchVitals)(send, landing);
}

const isOn = (attribute?: string) => attribute !== undefined && attribute !== "false";

guard(() => {
  // A module script has no currentScript.
  const script = (document.currentScript || document.querySelector("script[data-auto]")) as HTMLScriptElement | null;
  if (script && isOn(script.dataset.auto) && !earlier.auto) guard(reportAutomatically)(script);
  // Beside a copy of alog that loaded first, this one only reports automatically.
  if (!earlier.defined) install();
})();
