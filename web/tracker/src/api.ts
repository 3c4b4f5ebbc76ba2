import { guard, listen } from "./guard";
import { fire, type Listener, on, un } from "./listeners";
import { createLoader } from "./modules";
import { earlier, globalName, globals, sid, timestamp } from "./session";
import { Tracker } from "./tracker";
import { transport } from "./transport";

const trackers = new Map<string, Tracker>();

/** The page's alog(...) function. */
const alog = guard((command?: unknown, ...args: unknown[]): void => {
  if (command === "define" || command === "require") {
    load(command === "define", args);
  } else if (typeof command === "function") {
    command(alog);
  } else {
    const [, name, method] = /^(?:([\w$]+)\.)?(\w+)$/.exec(String(command)) || [];
    if (method) trackerNamed(name).command(method, args);
  }
});

function trackerNamed(given?: string): Tracker {
  const name = given || "default";
  const tracker = trackers.get(name) || new Tracker(name, alog);
  trackers.set(name, tracker);
  return tracker;
}

export const defaultTracker = trackerNamed();
defaultTracker.set("protocolParameter", { modules: null });

const load = createLoader(
  alog,
  (name) => (defaultTracker.get("alias") as Record<string, string>)?.[name] || `${name}.js`,
);

/** Makes alog.on or alog.un, which take one of alog's own events, or an element and one of its events. */
function binder(bindOwn: typeof on, bindElement: "addEventListener" | "removeEventListener") {
  return guard((...args: unknown[]) => {
    const target = typeof args[0] === "string" ? alog : args.shift();
    const [name, listener] = args as [string, Listener];
    if (target === alog) bindOwn(name, listener);
    else (target as EventTarget | null)?.[bindElement]?.(name, listener);
  });
}

/** Takes the place of the snippet's stand-in, and runs the calls that it queued. */
export function install(): void {
  const queued = [...Array.from(earlier.p || []), ...Array.from(earlier.q || [])];
  const push = (call: ArrayLike<unknown>) => alog(...Array.from(call));
  const members = {
    sid,
    timestamp,
    fire,
    defined: true,
    auto: earlier.auto,
    on: binder(on, "addEventListener"),
    un: binder(un, "removeEventListener"),
    tracker: (name?: string) => (name === "*" ? [...trackers.values()] : trackerNamed(name)),
    // A script that kept the stand-in still queues its calls.
    p: { push },
    q: { push },
  };
  Object.assign(earlier, members);
  globals[globalName] = Object.assign(alog, members);

  // An unload listener would keep the page out of the back/forward cache, and phones never call it.
  listen("pagehide", () => {
    transport.leaving = true;
    for (const tracker of trackers.values()) {
      if (tracker.ready) tracker.fire("unload");
    }
  });
  listen("pageshow", () => {
    transport.leaving = false;
  });
  queued.forEach(guard(push));
}
