package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// beforeThePaint declares steps that let the page redraw but not paint, which is when input arrives on a busy machine.
const beforeThePaint = `
	const redrawn = async () => { for (let turn = 0; turn < 10; turn++) await null; };
	const press = label => ([...document.querySelectorAll("button")].find(one => one.innerText.includes(label)).click(), redrawn());
	const type = letter => (document.execCommand("insertText", false, letter), redrawn());
`

func TestDashboardKeepsKeysTypedBeforeThePaint(t *testing.T) {
	dashboard := openEmptyDashboard(t)
	require.Equal(t, "campaign", callInPage[string](t, dashboard, `async () => {`+beforeThePaint+`
		await press("Filter");
		for (const letter of "campaign") await type(letter);
		return document.activeElement.value;
	}`))
	dashboard.matches("[role=option]", "^Campaign")
}

func TestDashboardKeepsADialogOpenedRightAfterAnother(t *testing.T) {
	dashboard := openEmptyDashboard(t)
	// To request a close is what Escape does.
	for _, dismiss := range []string{`press("Cancel")`, `(first.requestClose(), redrawn())`} {
		assert.Equal(t, "Filter", callInPage[string](t, dashboard, `async () => {`+beforeThePaint+`
			await press("Filter");
			const first = document.querySelector("dialog");
			const announced = new Promise(resolve => first.addEventListener("close", resolve));
			await `+dismiss+`;
			await press("Filter");
			await announced;
			await redrawn();
			return document.querySelector("dialog[open] h2")?.innerText ?? "no dialog";
		}`), dismiss)
		dashboard.click("dialog button", "Cancel")
	}
}

func TestDashboardIgnoresAZoomOutsideTheOneThatIsLoading(t *testing.T) {
	dashboard := openDashboard(t, serveKnownTraffic(t, "store:").AdminURL+"/?range=7d")
	dashboard.shows(overviewTotals, "4", "7", "4", "4")
	dashboard.holds(nothingLoading + ` && document.querySelector(".chart svg") !== null`)
	addresses := callInPage[[]string](t, dashboard, `async () => {`+beforeThePaint+`
		const chart = document.querySelector(".chart"), addresses = [];
		for (const key of ["End", "Enter", "Home", "Enter"]) {
			chart.dispatchEvent(new KeyboardEvent("keydown", {key}));
			await redrawn();
			if (key === "Enter") addresses.push(location.search);
		}
		return addresses;
	}`)
	assert.Contains(t, addresses[0], "from=")
	assert.Equal(t, addresses[0], addresses[1])
}
