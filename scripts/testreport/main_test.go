package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSummaryShowsFailuresSkipsAndTotals(t *testing.T) {
	const events = `
{"Action":"output","Package":"a","Test":"TestGood","Output":"    a_test.go:1: chatter\n"}
{"Action":"pass","Package":"a","Test":"TestGood"}
{"Action":"output","Package":"a","Test":"TestRedis","Output":"    a_test.go:7: redis-server is not installed\n"}
{"Action":"output","Package":"a","Test":"TestRedis","Output":"--- SKIP: TestRedis (0.00s)\n"}
{"Action":"skip","Package":"a","Test":"TestRedis"}
{"Action":"pass","Package":"a","Elapsed":1.5}
{"Action":"skip","Package":"untested"}
{"Action":"output","Package":"b","Test":"TestBad","Output":"=== RUN   TestBad\n"}
{"Action":"output","Package":"b","Test":"TestBad","Output":"--- FAIL: TestBad\n"}
{"Action":"fail","Package":"b","Test":"TestBad"}
{"Action":"output","Package":"b","Output":"FAIL b\n"}
{"Action":"fail","Package":"b"}
{"Action":"output","Package":"c","Test":"TestStuck","Output":"panic: test timed out\n"}
{"Action":"output","Package":"c","Output":"FAIL c\n"}
{"Action":"fail","Package":"c"}
{"Action":"build-output","ImportPath":"d","Output":"d.go:1: undefined: x\n"}
{"Action":"fail","Package":"d"}
`
	var out strings.Builder
	require.NoError(t, summarize(strings.NewReader(events), &out, false))
	require.ErrorContains(t, summarize(strings.NewReader(events), new(strings.Builder), true), "skipped")
	assert.Equal(t, `ok    a  1.5s
--- FAIL: TestBad
FAIL b
panic: test timed out
FAIL c
d.go:1: undefined: x

Skipped: redis-server is not installed
    a TestRedis

1 passed, 3 failed, 1 skipped
`, out.String())
}
