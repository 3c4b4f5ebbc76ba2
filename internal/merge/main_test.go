package merge

import (
	"flag"
	"os"
	"testing"
)

// TestMain makes the property tests repeatable. Flags on the command line still win.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "150")
	os.Exit(m.Run())
}
