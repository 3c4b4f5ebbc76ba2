/** The queueing snippet's stand-in, or a copy of alog that loaded earlier. */
export interface Placeholder {
  /** When the snippet ran. */
  l?: number;
  /** Calls made before the script arrived. */
  p?: ArrayLike<unknown>[];
  q?: ArrayLike<unknown>[];
  defined?: boolean;
  sid?: string;
  /** Set once some copy of this script reports automatically. */
  auto?: boolean;
}

export const globals = window as unknown as Record<string, unknown>;
export const globalName = (globals.alogObjectName || "alog") as string;
export const earlier = (globals[globalName] || {}) as Placeholder;

const start = earlier.l || Date.now();

/** Names this page load. A server may choose it by setting window.logId. */
export const sid = (earlier.sid ||
  globals.logId ||
  Date.now().toString(36) + Math.random().toString(36).slice(2, 5)) as string;

/** Returns the milliseconds from when the snippet ran to the given time, or to now. */
export const timestamp = (time?: Date | number): number => +(time || Date.now()) - start;
