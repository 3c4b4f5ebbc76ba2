package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

// desktopChrome replaces the headless browser's own user agent, which counts as a bot.
const desktopChrome = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"

// tab is a page in Chromium. Its methods take CSS selectors, and wait for what they need.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T, options ...chromedp.ExecAllocatorOption) tab {
	options = append(options, chromedp.UserAgent(desktopChrome), chromedp.WindowSize(1280, 900), chromedp.Flag("accept-lang", "en-US"))
	ctx := testserver.Chromium(t, options...)
	// A headless page has the focus only now and then, and without it gets no focus events.
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)
	return tab{t, ctx}
}

// during returns the same page for use in a subtest.
func (b tab) during(t *testing.T) tab { return tab{t, b.ctx} }

// newWindow opens a second page, and leaves the first in view.
func (b tab) newWindow() tab {
	ctx, closeWindow := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(true))
	b.t.Cleanup(closeWindow)
	require.NoError(b.t, chromedp.Do(ctx))
	return tab{b.t, ctx}
}

// forbidFaults fails the test if the page throws or breaks its content security policy.
func (b tab) forbidFaults() {
	ctx, stop := context.WithCancel(b.ctx)
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			assert.False(b.t, err == nil && (message.IsException() || message.Source == "security"), "the page reports: %s", message)
		}
	})
	b.t.Cleanup(func() { stop(); listening.Wait() })
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func (b tab) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// callInPage calls a JavaScript function, and returns its awaited result.
func callInPage[T any](t require.TestingT, b tab, function string, args ...any) T {
	encoded, err := json.Marshal(append([]any{}, args...))
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, encoded), chromedp.EvalAwaitPromise))
	require.NoError(t, err)
	return result
}

func (b tab) texts(t require.TestingT, selector string) []string {
	texts := callInPage[[]string](t, b, `selector => [...document.querySelectorAll(selector)].map(element => element.innerText)`, selector)
	for i, text := range texts {
		texts[i] = strings.Join(strings.Fields(text), " ")
	}
	return texts
}

// shows waits until the elements read exactly so, in this order.
func (b tab) shows(selector string, want ...string) {
	b.t.Helper()
	eventually(b.t, func(c *assert.CollectT) { assert.Equal(c, append([]string{}, want...), b.texts(c, selector), selector) })
}

// showsInAnyOrder is shows for rows whose counts are tied.
func (b tab) showsInAnyOrder(selector string, want ...string) {
	b.t.Helper()
	eventually(b.t, func(c *assert.CollectT) { assert.ElementsMatch(c, want, b.texts(c, selector), selector) })
}

// matches waits until the elements, one a line, match a regular expression.
func (b tab) matches(selector, pattern string) {
	b.t.Helper()
	eventually(b.t, func(c *assert.CollectT) {
		assert.Regexp(c, pattern, strings.Join(b.texts(c, selector), "\n"), selector)
	})
}

// holds waits until a JavaScript expression is true.
func (b tab) holds(expression string) {
	b.t.Helper()
	eventually(b.t, func(c *assert.CollectT) { assert.True(c, callInPage[bool](c, b, "() => "+expression), expression) })
}

const nothingLoading = `document.querySelector("main") !== null && !document.querySelector("[aria-busy=true], .skeleton")`

// click clicks the first element that contains a text, provided that nothing covers it.
// Finding and clicking are one step, so that a page which is being redrawn cannot make it miss.
func (b tab) click(selector, text string) {
	b.t.Helper()
	eventually(b.t, func(c *assert.CollectT) {
		assert.Empty(c, callInPage[string](c, b, `(selector, text) => {
			const element = [...document.querySelectorAll(selector)].find(one => one.innerText.includes(text));
			if (!element || element.disabled || element.closest("[aria-busy=true]")) return "is not ready";
			element.scrollIntoView({block: "center"});
			const {x, y, width, height} = element.getBoundingClientRect();
			if (!element.contains(document.elementFromPoint(x + width / 2, y + height / 2))) return "is covered";
			element.click();
			return "";
		}`, selector, text), "%s with %q", selector, text)
	})
}

// press types keys into an element, over any text that it selects on taking the focus.
func (b tab) press(selector, keys string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`(document.querySelector(%q)?.focus(), document.activeElement.matches(%[1]q))`, selector))
	b.do(chromedp.KeyEvent(keys, func(key *input.DispatchKeyEventParams) {
		if key.Type == kb.KeyDown { // as a keyboard sends it, so that cancelling it cancels its character
			key.Type = input.DispatchKeyEventTypeRawKeyDown
		}
	}))
}

// choose picks an option, by its text, from the list with a label.
func (b tab) choose(label, option string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`{
		const option = [...document.querySelectorAll("select[aria-label='%s'] option")].find(one => one.text === %q);
		if (option) option.selected = true;
		return option?.parentNode.dispatchEvent(new Event("change", {bubbles: true})) ?? false;
	}`, label, option))
}

// linkOf returns the address of the first link that a selector finds.
func (b tab) linkOf(selector string) string {
	b.t.Helper()
	b.holds(fmt.Sprintf("document.querySelector(%q) !== null", selector))
	return callInPage[string](b.t, b, `selector => document.querySelector(selector).href`, selector)
}
