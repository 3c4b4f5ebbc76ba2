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
	assert.Equal(t, "Options", callInPage[string](t, openEmptyDashboard(t), `async () => {`+beforeThePaint+`
		await press("Filter");
		const announced = new Promise(resolve => document.querySelector("dialog").addEventListener("close", resolve));
		await press("Cancel");
		await press("Options");
		await announced;
		await redrawn();
		return document.querySelector("dialog[open] h2")?.innerText ?? "no dialog";
	}`))
}
