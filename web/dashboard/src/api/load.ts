import { useEffect, useRef, useState } from "preact/hooks";

export interface Loaded<T> {
  data?: T;
  error?: Error;
  /** The data, if any, answers an earlier key. It stays on the screen meanwhile, so that the page does not jump. */
  stale: boolean;
  retry(): void;
}

/** `previous` is the last answer for the same key. */
type Loader<T> = (signal: AbortSignal, previous?: T) => Promise<T>;

/**
 * Loads whenever the key changes. With `every`, it loads again that many milliseconds after each answer while
 * the tab is in view, and on coming back to it.
 */
export function useLoad<T>(key: string, load: Loader<T>, every?: number): Loaded<T> {
  const [answer, setAnswer] = useState<{ key?: string; data?: T; error?: Error }>({});
  const [attempt, setAttempt] = useState(0);
  const latest = useRef(load);
  latest.current = load;
  const wanted = `${attempt} ${key}`;

  useEffect(() => {
    const abort = new AbortController();
    const { signal } = abort;
    let data: T | undefined;
    let timer: number | undefined;
    let running = false;
    const poll = () => document.hidden || running || run();

    async function run() {
      clearTimeout(timer);
      running = true;
      let error: Error | undefined;
      try {
        data = await latest.current(signal, data);
      } catch (thrown) {
        error = thrown as Error;
      }
      running = false;
      if (signal.aborted) return;
      setAnswer({ key: wanted, data, error });
      if (every) timer = window.setTimeout(poll, every);
    }

    run();
    if (every) document.addEventListener("visibilitychange", poll, { signal });
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [wanted, every]);

  const stale = answer.key !== wanted;
  return { data: answer.data, error: stale ? undefined : answer.error, stale, retry: () => setAttempt(attempt + 1) };
}
