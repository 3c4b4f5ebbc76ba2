package store

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Retention is how long events are kept. Zero keeps them for ever.
type Retention time.Duration

// UnmarshalText takes whole days or hours only, so that 6m, meant as months, cannot delete all but six minutes.
func (r *Retention) UnmarshalText(text []byte) error {
	for suffix, unit := range map[string]time.Duration{"d": day, "h": time.Hour} {
		number, found := strings.CutSuffix(strings.ToLower(string(text)), suffix)
		if count, err := strconv.ParseUint(number, 10, 16); found && err == nil && count > 0 {
			*r = Retention(time.Duration(count) * unit)
			return nil
		}
	}
	return fmt.Errorf("%q is not a retention: write days or hours, like 90d or 36h, or leave it out to keep everything", text)
}

func (r Retention) String() string {
	if time.Duration(r)%day == 0 {
		return fmt.Sprintf("%dd", time.Duration(r)/day)
	}
	return fmt.Sprintf("%dh", time.Duration(r)/time.Hour)
}
