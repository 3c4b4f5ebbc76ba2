import { listen } from "./guard";
import type { Send } from "./transport";

/** In any one minute, each error is sent once, and at most this many are sent. */
const errorsPerMinute = 10;

export function watchErrors(send: Send): void {
  const recent = new Set<string>();

  function report(thrown: unknown, fallback: string, where?: ErrorEvent): void {
    const { name, message, stack } = Object(thrown) as Partial<Error>;
    const exDescription = tidy(message ? `${name || "Error"}: ${message}` : fallback, 300);
    const key = exDescription + where?.filename + where?.lineno;
    if (recent.has(key) || recent.size >= errorsPerMinute) return;
    recent.add(key);
    setTimeout(() => recent.delete(key), 60_000);
    send("exception", {
      exDescription,
      file: tidy(where?.filename, 300),
      line: where?.lineno,
      column: where?.colno,
      stack: tidy(stack, 1500),
    });
  }

  listen("error", (event) => event.message && report(event.error, event.message, event));
  listen("unhandledrejection", ({ reason }) => {
    // An object's contents may be anything, such as a server's reply.
    report(reason, `Unhandled rejection: ${reason && typeof reason === "object" ? "object" : String(reason)}`);
  });
}

/** Cuts text to a length, and drops the query and fragment of each URL in it: they may hold secrets, and split one error into many. */
function tidy(text: unknown, length: number): string {
  return String(text || "")
    .slice(0, length)
    .replace(/(\/[^\s/?#]*)[?#]\S*?((:\d+){0,2}['")]*)(?!\S)/g, "$1$2");
}
