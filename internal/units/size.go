// Package units holds the quantities that settings are written in.
package units

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written as 1048576, 1MiB or 15MB.
type Size int64

// Binary multiples of a byte.
const (
	KiB Size = 1 << 10
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

// UnmarshalText reads a size with or without a unit.
func (s *Size) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size: write it like 512KiB, 15MB or 1GiB", text)
	}
	*s = Size(size)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(max(s, 0))) }
