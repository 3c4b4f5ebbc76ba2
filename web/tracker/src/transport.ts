import { guard } from "./guard";

export type Fields = Record<string, unknown>;
export type Send = (type: string, fields: Fields) => void;

/** Fits the request line that nginx and most proxies accept as they come. */
const shortLimit = 8000;
/** For an address that the page chose, where the original library sets no limit. It leaves alogd room for cookies. */
const longLimit = 32000;

export const transport = {
  /** Where data-auto reports. That is alogd, so it takes a POST; a page's own postUrl may not. */
  endpoint: "",
  /** Set while the page is being left, when a browser may cancel an image. */
  leaving: false,
};

/** Sends the fields in the query, so that any access log holds the whole beacon. */
export function report(url: string, fields: Fields): void {
  const isAlogd = url === transport.endpoint;
  const address = fit(url + (url.includes("?") ? "&" : "?"), fields, isAlogd ? shortLimit : longLimit);
  const send = guard(() => {
    if (!((isAlogd || transport.leaving) && guard(() => navigator.sendBeacon?.(address))())) {
      new Image().src = address;
    }
  });
  if ((document as { prerendering?: boolean }).prerendering) {
    document.addEventListener("prerenderingchange", send, { once: true });
  } else {
    send();
  }
}

/** Shortens the longest values until the address is within the limit, since a refused beacon is lost whole. */
function fit(base: string, fields: Fields, limit: number): string {
  let address = base + encode(fields, Infinity);
  for (let longest = limit; address.length > limit && longest > 50; longest *= 0.8) {
    address = `${base}truncated=1&${encode(fields, longest)}`;
  }
  return address.length > limit ? address.slice(0, address.lastIndexOf("&", limit)) : address;
}

/** Follows alog: falsy values are left out, and names stay as typed, but for what would break the query. */
function encode(fields: Fields, longest: number): string {
  return Object.entries(fields)
    .filter(([, value]) => value)
    .map(([name, value]) => {
      // encodeURIComponent throws on half a surrogate pair.
      const text = String(value)
        .slice(0, longest)
        .replace(/[\ud800-\udfff]/gu, "\ufffd");
      return `${name.replace(/[#&=]/g, encodeURIComponent)}=${encodeURIComponent(text)}`;
    })
    .join("&");
}
