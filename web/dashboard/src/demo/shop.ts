// The demo shop. The tag in its page does the tracking; this only gives it something to report.

declare const alog: {
  (method: "send", type: "event", category: string, action: string, label: string): void;
  (method: "on", event: "send", listener: (beacon: Record<string, string>) => void): void;
};

const element = (id: string) => document.getElementById(id) as HTMLElement;
const inCart = () => location.pathname.endsWith("/cart");
const cart: string[] = [];

function render() {
  element("shop").hidden = inCart();
  element("cart").hidden = !inCart();
  element("count").textContent = String(cart.length);
  element("contents").textContent = cart.join(", ") || "Nothing yet.";
  document.title = inCart() ? "Your cart · Slow Leaf Tea" : "Slow Leaf Tea";
}

function navigate(address: string) {
  history.pushState(null, "", address);
  render();
}

function applyCoupon(coupon?: { discount: number }) {
  element("contents").textContent = `${(coupon as { discount: number }).discount}% off`;
}

function blockFor(milliseconds: number) {
  for (const end = performance.now() + milliseconds; performance.now() < end; );
}

for (const link of document.querySelectorAll<HTMLAnchorElement>("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    navigate(link.href);
  };
}
for (const button of document.querySelectorAll<HTMLElement>("[data-tea]")) {
  const tea = button.dataset.tea ?? "";
  button.onclick = () => {
    cart.push(tea);
    render();
    alog("send", "event", "cart", "add", tea);
  };
}
element("event").onclick = () => alog("send", "event", "newsletter", "subscribe", "sidebar");
element("error").onclick = () => applyCoupon();
element("navigate").onclick = () => navigate(inCart() ? "./" : "cart");
element("slow").onclick = () => blockFor(600);
addEventListener("popstate", render);
render();

// This runs before the tracker, so as to see its first beacon. The tracker takes the queue over when it loads.
const queue: unknown[][] = [];
const standIn = Object.assign((...call: unknown[]) => queue.push(call), { q: queue });
Object.assign(window, { alog: standIn });
alog("on", "send", (beacon) => {
  const vitals = ["ttfb", "fcp", "lcp", "inp", "cls"].filter((name) => name in beacon).join(", ");
  const item = document.createElement("li");
  item.textContent = `${beacon.t}: ${beacon.exDescription ?? beacon.eventLabel ?? beacon.title ?? vitals}`;
  element("sent").prepend(item);
});
document.querySelector("script[data-auto]")?.addEventListener("error", () => {
  element("sent").textContent =
    "None: the tracker did not load. Sign in to the dashboard, and check any content blocker.";
});
