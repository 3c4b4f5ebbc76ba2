// Package deploy holds the files for running alogd in production, and their tests.
package deploy

import _ "embed"

// NginxConfig is the text of nginx.conf, which tests run as it is but for addresses and paths.
//
//go:embed nginx.conf
var NginxConfig string
