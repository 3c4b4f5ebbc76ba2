// Package tracker holds the browser script that the collector serves at /alog.js.
//
// Its source is in src. After changing that, run "npm ci && npm run build" here and commit alog.js.
package tracker

import _ "embed"

//go:embed alog.js
var script []byte

// Script returns the built script. The caller must not change it.
func Script() []byte { return script }
