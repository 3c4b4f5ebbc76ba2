import { guard } from "./guard";
import type { Listener } from "./listeners";

interface Module {
  name: string;
  requires: string[];
  factory?: Listener;
  /** Set once define has named it, so that there is no script to fetch. */
  declared?: boolean;
  /** Set once its factory has been called. */
  defined?: boolean;
  instance?: unknown;
  dependents: Set<Module>;
}

/** Returns the function behind alog("define", ...) and alog("require", ...). */
export function createLoader(alog: unknown, addressOf: (name: string) => string) {
  const modules = new Map<string, Module>();
  const fetched = new Set<string>();
  const blank = (name: string): Module => ({ name, requires: [], dependents: new Set() });

  function named(name: string): Module {
    const module = modules.get(name) || blank(name);
    modules.set(name, module);
    return module;
  }

  function fetchScript(src: string): void {
    if (fetched.has(src)) return;
    fetched.add(src);
    document.head.appendChild(Object.assign(document.createElement("script"), { src }));
  }

  /** Runs a module if all that it requires has run, and then those that waited for it. */
  function settle(module: Module): void {
    if (module.defined) return;
    const needs = module.requires.map(named);
    const missing = needs.filter((need) => !need.defined && need !== module);
    for (const need of missing) {
      need.dependents.add(module);
      if (!need.declared) fetchScript(addressOf(need.name));
    }
    if (missing.length) return;
    module.defined = true;
    const instances = needs.map((need) => need.instance);
    module.instance = module.factory && guard(module.factory).apply(module, instances);
    module.dependents.forEach(settle);
  }

  Object.assign(named("alog"), { defined: true, instance: alog });

  // The name, the list and the function may come in any order, and each may be absent.
  return (isDefinition: boolean, args: unknown[]): void => {
    const ofType = (type: string) => args.filter((arg) => typeof arg === type).pop();
    const name = ofType("string") as string | undefined;
    const module = isDefinition && name ? named(name) : blank("");
    if (module.defined) return;
    module.requires = Array.from((ofType("object") as string[]) || (!isDefinition && name ? [name] : []));
    module.factory = ofType("function") as Listener | undefined;
    module.declared = true;
    settle(module);
  };
}
