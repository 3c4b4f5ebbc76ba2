package file

import (
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// rotationSuffix is what rotation appends to a name: app.log.1, app.log-20250101, app.log.old.
	rotationSuffix = regexp.MustCompile(`^(?:[._-]\d[\d._:T-]*Z?|\.(?:old|bak))$`)
	// rotationInfix is what it puts before the extension: app.1.log, app-2025-01-01.0.log.
	// app-1.log is left out, since it more often belongs to another process.
	rotationInfix = regexp.MustCompile(`^(?:\.\d+|[._-]\d{4}[\d._:T-]{2,})$`)
)

// origins returns the paths from which rotation may have derived path, by a suffix and by an infix.
func origins(path string) (bySuffix, byInfix []string) {
	dir, name := filepath.Split(path)
	name, gzipped := strings.CutSuffix(name, ".gz")
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for at := 1; at < len(name); at++ {
		if !strings.ContainsRune("._-", rune(name[at])) {
			continue
		}
		if rotationSuffix.MatchString(name[at:]) {
			bySuffix = append(bySuffix, dir+name[:at])
		} else if at < len(stem) && rotationInfix.MatchString(stem[at:]) {
			byInfix = append(byInfix, dir+stem[:at]+extension)
		}
	}
	if gzipped {
		bySuffix = append(bySuffix, dir+name)
	}
	return bySuffix, byInfix
}

// sharesStem reports whether the name in path begins like the one in home, up to its extension.
func sharesStem(path, home string) bool {
	return strings.HasPrefix(filepath.Base(path), strings.TrimSuffix(filepath.Base(home), filepath.Ext(home)))
}
