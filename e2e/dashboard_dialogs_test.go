package e2e

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
)

const fieldBox, valueBox = "input[aria-label=Field]", "input[aria-label=Value]"

func openEmptyDashboard(t *testing.T) tab {
	dashboard := openDashboard(t, serveAtNoon(t, t.TempDir(), "").AdminURL)
	dashboard.shows(".setup h2", "Start with one script tag")
	return dashboard
}

func TestDashboardDialogs(t *testing.T) {
	dashboard := openEmptyDashboard(t)
	home := callInPage[string](t, dashboard, "() => location.origin")
	for name, check := range map[string]func(tab){
		"Tab takes the typed field and goes on in order": func(dashboard tab) {
			dashboard.click(".toolbar button", "Filter")
			dashboard.press(fieldBox, "campaign"+kb.Tab)
			dashboard.holds(`document.querySelector("` + fieldBox + `").value === "Campaign"`)
			dashboard.holds(`document.activeElement.ariaLabel === "Condition"`)
		},
		"Enter in an emptied field applies nothing": func(dashboard tab) {
			dashboard.click(".toolbar button", "Filter")
			dashboard.press(fieldBox, kb.Backspace+kb.Enter)
			dashboard.holds(`document.activeElement.ariaLabel === "Value" && location.search === ""`)
		},
		"a press closes it only outside its box": func(dashboard tab) {
			const pressByRightEdge = `offset => {
				const dialog = document.querySelector("dialog"), {right, top} = dialog.getBoundingClientRect();
				return dialog.dispatchEvent(new MouseEvent("mousedown", {clientX: right + offset, clientY: top + 20}));
			}`
			dashboard.click(".toolbar button", "Filter")
			callInPage[bool](dashboard.t, dashboard, pressByRightEdge, -5)
			dashboard.shows("dialog h2", "Filter")
			callInPage[bool](dashboard.t, dashboard, pressByRightEdge, 5)
			dashboard.shows("dialog h2")
		},
		"a step back ends an edit for good": func(dashboard tab) {
			dashboard.click(".toolbar button", "Filter")
			dashboard.press(valueBox, "/a"+kb.Enter)
			dashboard.click(filterChips+" button", "/a")
			dashboard.shows("dialog h2", "Edit filter")
			dashboard.holds("(history.back(), true)")
			dashboard.shows(filterChips)
			dashboard.holds("(history.forward(), true)")
			dashboard.shows(filterChips, "Page is /a")
			dashboard.shows("dialog h2")
		},
		"a custom range opens with its own times": func(dashboard tab) {
			dashboard.open(home + "/?tz=UTC&from=2020-01-02T09:00:00Z&to=2020-01-02T17:00:00Z")
			dashboard.choose("Time range", "Custom range…")
			dashboard.holds(`[...document.querySelectorAll("dialog input")].map(one => one.value).join() === "2020-01-02T09:00,2020-01-02T17:00"`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dashboard := dashboard.during(t)
			dashboard.open(home)
			check(dashboard)
		})
	}
}
