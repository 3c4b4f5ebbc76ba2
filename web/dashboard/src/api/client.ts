import { type Parameters, queryString } from "../state/state";
import { t } from "../text/language";
import type { EventPage } from "./types";

/** Fired on the window when the server no longer knows the session. */
export const SIGNED_OUT = "alogd:signed-out";

export class ApiError extends Error {
  /** 0 if the server could not be reached. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The address is relative, so that the dashboard works under a proxy's path prefix. */
export function apiAddress(path: string, parameters: Parameters = {}): string {
  const query = queryString(parameters);
  return `api/${path}${query && `?${query}`}`;
}

export async function request(address: string, init: RequestInit): Promise<string> {
  let response: Response;
  let body: string;
  try {
    response = await fetch(address, init);
    body = await response.text();
  } catch {
    throw new ApiError(0, t.unreachable);
  }
  if (response.ok) return body;
  if (response.status === 401 && init.method === undefined) dispatchEvent(new Event(SIGNED_OUT));
  // A proxy in between answers with a page of its own.
  const fromAlogd = response.headers.get("Content-Type")?.startsWith("application/json");
  const otherwise = response.status === 502 ? t.unreachable : `HTTP ${response.status}`;
  throw new ApiError(response.status, (fromAlogd && JSON.parse(body).error) || otherwise);
}

export async function get<T>(path: string, parameters: Parameters, signal?: AbortSignal): Promise<T> {
  return JSON.parse(await request(apiAddress(path, parameters), { signal }));
}

/** Keeps a number as text where parsing would change its digits, so that a 64-bit id can be shown and filtered by. */
export async function getEvents(parameters: Parameters, signal?: AbortSignal): Promise<EventPage> {
  return JSON.parse(
    await request(apiAddress("events", parameters), { signal }),
    (_, value, raw?: { source: string }) =>
      typeof value === "number" && raw && raw.source !== String(value) ? raw.source : value,
  );
}
