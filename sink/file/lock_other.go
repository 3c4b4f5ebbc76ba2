//go:build !(linux || darwin || freebsd || netbsd || openbsd)

package file

import (
	"context"
	"os"
)

// lock does nothing on systems without flock, where a file must have a single writer.
func lock(context.Context, *os.File) error { return nil }
