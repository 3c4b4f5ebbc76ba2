package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFill(t *testing.T) {
	const output = "BenchmarkTail/POST-of-20-2   \t       1\t    407321 lines/s\t         2.638 x-rate\n" +
		"BenchmarkQueries/1M/tail-2\t       1\t  9.7 first-ms\t  10.62 ms\n" +
		"BenchmarkQueries/10M/tail-2\t       1\t  13.6 first-ms\t  2378 ms\nPASS\n"
	const page = "Text\n<!-- Tail/* -->\nold\n<!-- end -->\n<!-- NotRun -->\nkept\n<!-- end -->\n<!-- Queries/*/* ms -->\n<!-- end -->\n"
	const want = `Text
<!-- Tail/* -->

| | lines/s | x-rate |
|---|--:|--:|
| POST-of-20 | 407k | 2.64 |

<!-- end -->
<!-- NotRun -->
kept
<!-- end -->
<!-- Queries/*/* ms -->

| | 1M | 10M |
|---|--:|--:|
| tail | 10.6 | 2380 |

<!-- end -->
`
	assert.Equal(t, want, fill(page, output))
	assert.Equal(t, want, fill(want, output))
}
