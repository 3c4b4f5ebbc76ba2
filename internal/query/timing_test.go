package query

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzTiming holds Timing and TimingPattern to one definition.
func FuzzTiming(f *testing.F) {
	for _, seed := range []string{"", "0", "12.5", ".5", "5.", "1e3", "1E-7", "-0", "+1", "NaN", "Inf", "0x10", "1_0", "1e99", "3600000", "3600001", " 1", "e1"} {
		f.Add(seed)
	}
	pattern := regexp.MustCompile("^(?:" + TimingPattern + ")$")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseFloat(text, 64)
		got, ok := Timing([]byte(text))
		require.Equal(t, pattern.MatchString(text) && err == nil && want <= MaxTiming, ok)
		if ok {
			require.Equal(t, want, got)
		}
	})
}
