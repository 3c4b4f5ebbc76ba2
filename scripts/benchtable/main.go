// Command benchtable puts the output of `go test -bench`, from standard input, into the tables of a Markdown page.
//
// A table stands between the lines <!-- PATTERN --> and <!-- end -->. It gets a row for each benchmark whose name
// matches, and a column for each unit. With <!-- PATTERN UNIT --> it shows only that unit, in a column for each
// parent of the rows. <!-- machine --> gets the hardware. A table for which nothing ran is left as it is.
package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

func main() {
	if err := run(os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, "benchtable:", err)
		os.Exit(1)
	}
}

func run(file string) error {
	page, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	output, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(fill(string(page), string(output))), 0o644)
}

var (
	slot       = regexp.MustCompile(`(?ms)^<!-- (\S+)(?: (\S+))? -->\n.*?^<!-- end -->$`)
	resultLine = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)? *\t *\d+\t(.*)$`)
	cpuLine    = regexp.MustCompile(`(?m)^cpu: (.*)$`)
)

func fill(page, output string) string {
	return slot.ReplaceAllStringFunc(page, func(old string) string {
		marker := slot.FindStringSubmatch(old)
		content := tableOf(output, marker[1], marker[2]).String()
		if cpu := cpuLine.FindStringSubmatch(output); marker[1] == "machine" && cpu != nil {
			content = fmt.Sprintf("%s, %d cores, %s/%s, %s\n", strings.TrimSpace(cpu[1]), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
		}
		if content == "" {
			return old
		}
		opening, _, _ := strings.Cut(old, "\n")
		return opening + "\n\n" + content + "\n<!-- end -->"
	})
}

type table struct {
	rows, columns []string
	cells         map[[2]string]string
}

func tableOf(output, pattern, onlyUnit string) *table {
	t := &table{cells: map[[2]string]string{}}
	for _, result := range resultLine.FindAllStringSubmatch(output, -1) {
		name := result[1]
		if matches, _ := path.Match(pattern, name); !matches {
			continue
		}
		for metric := range slices.Chunk(strings.Fields(result[2]), 2) {
			switch value, unit := metric[0], metric[len(metric)-1]; onlyUnit {
			case "":
				_, variant, _ := strings.Cut(name, "/")
				t.set(cmp.Or(variant, name), unit, value)
			case unit:
				t.set(path.Base(name), path.Base(path.Dir(name)), value)
			}
		}
	}
	return t
}

func (t *table) set(row, column, value string) {
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	t.cells[[2]string{row, column}] = rounded(value)
}

// rounded keeps three digits, which is more than two runs agree on.
func rounded(value string) string {
	number, _ := strconv.ParseFloat(value, 64)
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 3, 64), 64)
	switch {
	case number >= 1e6:
		return fmt.Sprintf("%gM", number/1e6)
	case number >= 1e4:
		return fmt.Sprintf("%gk", number/1e3)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

func (t *table) String() string {
	if len(t.rows) == 0 {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "| | %s |\n|---|%s\n", strings.Join(t.columns, " | "), strings.Repeat("--:|", len(t.columns)))
	for _, row := range t.rows {
		text.WriteString("| " + row + " |")
		for _, column := range t.columns {
			text.WriteString(" " + t.cells[[2]string{row, column}] + " |")
		}
		text.WriteString("\n")
	}
	return text.String()
}
