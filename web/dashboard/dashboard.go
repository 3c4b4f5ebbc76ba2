// Package dashboard holds the dashboard and its demo page, as static files that use the JSON API beside them.
//
// Their source is in src and public. After changing that, run "make web" and commit dist.
package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
)

//go:embed dist
var built embed.FS

// Handler serves the dashboard at / and the demo page at /demo/. The files hold no data, so they need no login.
func Handler() http.Handler {
	router := chi.NewRouter()
	router.Use(middleware.GetHead, middleware.Compress(5))
	router.Get("/demo", func(w http.ResponseWriter, _ *http.Request) {
		// http.Redirect would make the address absolute, and lose a proxy's path prefix.
		w.Header().Set("Location", "demo/")
		w.WriteHeader(http.StatusFound)
	})
	router.Get("/*", serveFile)
	return router
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := "dist" + r.URL.Path
	switch {
	case strings.HasSuffix(name, "/"):
		name += "index.html"
	case path.Dir(name) == "dist/demo" && path.Ext(name) == "": // a route of the single-page demo
		name = "dist/demo/index.html"
	}
	content, err := built.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	// Browsers ask again each time, so an upgrade shows at once. The tag is weak since it also stands for the gzipped form.
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`W/"%x"`, sha256.Sum256(content)))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// Not mime.TypeByExtension: the Windows registry can make it call a script plain text.
	w.Header().Set("Content-Type", map[string]string{
		".html": "text/html; charset=utf-8",
		".js":   "text/javascript; charset=utf-8",
		".css":  "text/css; charset=utf-8",
		".svg":  "image/svg+xml",
	}[path.Ext(name)])
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
