package file

import (
	"encoding/json"
	"errors"
	"strconv"
	"time"
)

// rotation is a sign that a log may have been rotated more often than it was looked at.
//
// While logrotate is renaming and compressing a row of files, a scan can miss any of them. So the sign
// lasts for several scans and for longer than that takes, and is saved in case the process ends first.
type rotation struct {
	path string
	// Generations modified after Since, in Unix nanoseconds, have not been seen.
	Since int64 `json:"since"`
	// Certain is set when the live file is known to have been replaced.
	Certain bool      `json:"certain,omitempty"`
	Noticed time.Time `json:"noticed"`
	scans   int
}

// savedRotation has its path quoted, since JSON cannot hold one that is not UTF-8.
type savedRotation struct {
	rotation
	QuotedPath string `json:"path"`
}

func rotationKey(home string) string { return rotationPrefix + strconv.Quote(home) }

func (s *scan) suspect(home string, r rotation) {
	if earlier, ok := s.rotations[home]; ok {
		r.Since, r.Certain = min(r.Since, earlier.Since), r.Certain || earlier.Certain
	}
	r.Noticed = s.now
	s.rotations[home], s.state.changes[rotationKey(home)] = r, savedRotation{r, strconv.Quote(r.path)}
}

func (s *scan) ageRotations() {
	for home, r := range s.rotations {
		r.scans++
		if s.rotations[home] = r; (r.scans >= searchScans || s.once) && s.now.Sub(r.Noticed).Abs() > linger {
			delete(s.rotations, home)
			s.state.changes[rotationKey(home)] = nil
		}
	}
}

// resumeRotation gives a saved rotation to the prospectors that select its log, and reports whether there was any.
func resumeRotation(quotedHome string, value []byte, prospectors []*prospector) (taken bool) {
	var saved savedRotation
	err := json.Unmarshal(value, &saved)
	home, homeErr := strconv.Unquote(quotedHome)
	path, pathErr := strconv.Unquote(saved.QuotedPath)
	if errors.Join(err, homeErr, pathErr) != nil {
		return false
	}
	saved.path = path
	for _, p := range prospectors {
		if p.matches(path) {
			p.rotations[home], taken = saved.rotation, true
		}
	}
	return taken
}
