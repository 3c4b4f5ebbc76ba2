import { guard } from "./guard";

export type Listener = (...args: unknown[]) => unknown;

const listeners = new Map<string, Listener[]>();

export function on(name: string, listener: Listener): void {
  listeners.set(name, [...(listeners.get(name) || []), listener]);
}

export function un(name: string, listener: Listener): void {
  const known = listeners.get(name);
  if (known) {
    listeners.set(
      name,
      known.filter((other) => other !== listener),
    );
  }
}

/** Calls the listeners in the order they were added, and counts those that returned something truthy. */
export function fire(this: unknown, name: string, ...args: unknown[]): number | undefined {
  return listeners.get(name)?.filter((listener) => guard(listener).apply(this, args)).length;
}
