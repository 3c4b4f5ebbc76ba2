// Command testreport condenses the output of `go test -json`: a line per package, the output of what
// failed, then every skipped test with its reason, and the totals. The exit status is go test's to give,
// except that with ALOGD_TEST_REQUIRE_SERVERS=1 a skipped test is a failure.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if err := summarize(os.Stdin, os.Stdout, os.Getenv("ALOGD_TEST_REQUIRE_SERVERS") == "1"); err != nil {
		fmt.Fprintln(os.Stderr, "testreport:", err)
		os.Exit(1)
	}
}

// testEvent is described by `go doc test2json`. Test is empty for the package as a whole.
type testEvent struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

type report struct {
	out            io.Writer
	packages       map[string]*packageRun
	skippedBecause map[string][]string

	passed, failed, skipped int
}

type packageRun struct {
	output      map[string][]string // of the tests that have not ended, and under "" of the package
	testsFailed bool
}

func summarize(in io.Reader, out io.Writer, requireAll bool) error {
	r := report{out: out, packages: map[string]*packageRun{}, skippedBecause: map[string][]string{}}
	for events := json.NewDecoder(in); ; {
		var event testEvent
		if err := events.Decode(&event); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("read go test's output: %w", err)
		}
		r.add(event)
	}
	for _, reason := range slices.Sorted(maps.Keys(r.skippedBecause)) {
		fmt.Fprintf(out, "\nSkipped: %s\n    %s\n", reason, strings.Join(r.skippedBecause[reason], "\n    "))
	}
	fmt.Fprintf(out, "\n%d passed, %d failed, %d skipped\n", r.passed, r.failed, r.skipped)
	if requireAll && r.skipped > 0 {
		return errors.New("ALOGD_TEST_REQUIRE_SERVERS allows no test to be skipped")
	}
	return nil
}

func (r *report) add(event testEvent) {
	if r.packages[event.Package] == nil {
		r.packages[event.Package] = &packageRun{output: map[string][]string{}}
	}
	run := r.packages[event.Package]
	switch event.Action {
	case "build-output":
		fmt.Fprint(r.out, event.Output)
	case "output":
		if !strings.HasPrefix(event.Output, "=== ") {
			run.output[event.Test] = append(run.output[event.Test], event.Output)
		}
	case "pass", "fail", "skip":
		if event.Test == "" {
			r.endPackage(run, event)
		} else {
			r.endTest(run, event)
		}
	}
}

func (r *report) endTest(run *packageRun, event testEvent) {
	output := run.output[event.Test]
	delete(run.output, event.Test)
	switch event.Action {
	case "pass":
		r.passed++
	case "fail":
		r.failed++
		run.testsFailed = true
		fmt.Fprint(r.out, strings.Join(output, ""))
	case "skip":
		r.skipped++
		reason := skipReason(output)
		r.skippedBecause[reason] = append(r.skippedBecause[reason], event.Package+" "+event.Test)
	}
}

func (r *report) endPackage(run *packageRun, event testEvent) {
	switch event.Action {
	case "pass":
		fmt.Fprintf(r.out, "ok    %s  %.1fs\n", event.Package, event.Elapsed)
	case "fail":
		// A package that does not build, or times out, fails without any one test failing.
		if !run.testsFailed {
			r.failed++
		}
		for _, test := range slices.Backward(slices.Sorted(maps.Keys(run.output))) {
			fmt.Fprint(r.out, strings.Join(run.output[test], ""))
		}
	}
}

var loggedLine = regexp.MustCompile(`^\s+\S+\.go:\d+: (.*)`)

// skipReason is the last thing that the test logged.
func skipReason(output []string) string {
	var reason string
	for _, line := range output {
		if match := loggedLine.FindStringSubmatch(line); match != nil {
			reason = match[1]
		}
	}
	return cmp.Or(reason, "no reason given")
}
