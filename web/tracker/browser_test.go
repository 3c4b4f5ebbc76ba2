package tracker_test

import (
	"context"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/web/tracker"
)

const (
	site      = "http://site.localhost"
	collector = "http://collector.localhost"
	patience  = 2 * time.Minute
)

// beacon is a recorded request for a GIF.
type beacon struct {
	method, body string
	// address has no query.
	address, query string
	url.Values
}

// browser is Chromium with one test server behind every host name, so that no page reaches anything else.
type browser struct {
	ctx context.Context

	lock sync.Mutex
	// files holds text or an http.HandlerFunc, by path.
	files   map[string]any
	beacons []beacon
}

func newBrowser(t *testing.T) *browser {
	b := &browser{files: map[string]any{"/alog.js": string(tracker.Script()), "/away": "<p>away"}}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	b.ctx = testserver.Chromium(t, chromedp.Flag("host-resolver-rules", "MAP * "+server.Listener.Addr().String()))
	return b
}

func (b *browser) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	b.lock.Lock()
	file := b.files[r.URL.Path]
	if file == nil && path.Ext(r.URL.Path) == ".gif" {
		file = ""
		b.beacons = append(b.beacons, beacon{r.Method, string(body), "http://" + r.Host + r.URL.Path, r.URL.RawQuery, r.URL.Query()})
	}
	b.lock.Unlock()
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(r.URL.Path)))
	if path.Ext(r.URL.Path) == "" {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
	}
	switch file := file.(type) {
	case string:
		_, _ = io.WriteString(w, file)
	case http.HandlerFunc:
		file(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (b *browser) serve(path string, file any) {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.files[path] = file
}

// open loads a page of the site, and forgets the beacons so far.
func (b *browser) open(t *testing.T, address, html string) {
	t.Helper()
	pagePath, _, _ := strings.Cut(strings.ReplaceAll(address, "#", "?"), "?")
	b.serve(pagePath, html)
	b.lock.Lock()
	b.beacons = nil
	b.lock.Unlock()
	b.do(t, chromedp.Navigate(site+address))
}

func (b *browser) do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	require.NoError(t, chromedp.Do(ctx, steps...))
}

// run evaluates JavaScript in the page, and returns the JSON of its awaited result.
func (b *browser) run(t *testing.T, script string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, chromedp.Evaluate[string](
		"(async () => JSON.stringify(await (async () => {"+script+"})()) || '')()", chromedp.EvalAwaitPromise))
	require.NoError(t, err)
	return result
}

// recorded returns the beacons so far that fit. A filter such as "t=event" or "lcp" names a parameter; "" fits all.
func (b *browser) recorded(filter string) []beacon {
	name, value, hasValue := strings.Cut(filter, "=")
	b.lock.Lock()
	defer b.lock.Unlock()
	return slices.DeleteFunc(slices.Clone(b.beacons), func(one beacon) bool {
		return filter != "" && (!one.Has(name) || (hasValue && one.Get(name) != value))
	})
}

// await waits for exactly count beacons that fit.
func (b *browser) await(t *testing.T, filter string, count int) []beacon {
	t.Helper()
	assert.Eventually(t, func() bool { return len(b.recorded(filter)) >= count }, patience, 10*time.Millisecond)
	found := b.recorded(filter)
	require.Len(t, found, count, "beacons with %q among %v", filter, b.recorded(""))
	return found
}

// leave goes to another page, and waits for a beacon that the old one sends after all of the tracker's.
func (b *browser) leave(t *testing.T) {
	t.Helper()
	count := len(b.recorded("left"))
	b.run(t, `addEventListener("pagehide", () => navigator.sendBeacon("/t.gif?left=1"), {once: true})`)
	b.do(t, chromedp.Navigate(site+"/away"))
	b.await(t, "left", count+1)
}

func valuesOf(beacons []beacon, name string) (values []string) {
	for _, one := range beacons {
		values = append(values, one.Get(name))
	}
	return values
}
