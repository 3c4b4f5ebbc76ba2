package testserver

import (
	"context"
	"os"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
)

// Chromium starts the local browser, headless and with an empty profile, and returns the chromedp
// context of its first tab. The options are added to chromedp's defaults.
func Chromium(t testing.TB, options ...chromedp.ExecAllocatorOption) context.Context {
	t.Helper()
	program, err := findProgram("chromium", "chromium-browser", "google-chrome")
	check(t, err)
	// The browser leaves folders behind in TMPDIR, and keeps a socket there whose path must be short.
	scratch, err := os.MkdirTemp("", "alogd-chromium-") //nolint:usetesting // t.TempDir is too long for a socket
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })

	// chromedp itself turns the sandbox off for root, and only for root.
	options = slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program),
		chromedp.Env("TMPDIR=" + scratch),
		chromedp.WSURLReadTimeout(startTimeout),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("allow-pre-commit-input", true), // or clicks and keys before a page's first frame are dropped
	}, options)
	// The test's context ends before its cleanups, which may still use the browser.
	ctx, stopProgram := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stopProgram)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	check(t, chromedp.Do(ctx))
	return ctx
}
