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

func openEmptyDashboard(t *testing.T) tab {
	dashboard := openDashboard(t, serveAtNoon(t, t.TempDir(), "").AdminURL)
	dashboard.shows(".setup h2", "Start with one script tag")
	return dashboard
}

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
