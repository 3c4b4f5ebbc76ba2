/** Wraps a function so that what it throws goes to the console, and never into the page or its error reports. */
export function guard<This, Args extends unknown[], Result>(work: (this: This, ...args: Args) => Result) {
  return function (this: This, ...args: Args): Result | undefined {
    try {
      return work.apply(this, args);
    } catch (error) {
      console.error("alog:", error);
    }
  };
}

/** Listens on the window, which also hears the document's events after the document has. */
export function listen<Name extends keyof WindowEventMap>(
  name: Name,
  listener: (event: WindowEventMap[Name]) => void,
): void;
export function listen(name: string, listener: () => void): void;
export function listen(name: string, listener: (event: never) => void): void {
  addEventListener(name, guard(listener) as EventListener);
}
