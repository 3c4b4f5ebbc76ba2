package pipeline

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var placeholder = regexp.MustCompile(`\{\w+\}`)

func TestEveryCauseIsTranslatedWithTheSameValues(t *testing.T) {
	text, err := os.ReadFile("../../web/dashboard/src/text/zh-causes.json")
	require.NoError(t, err)
	var chinese map[string]struct{ Message, Fix string }
	require.NoError(t, json.Unmarshal(text, &chinese))
	require.ElementsMatch(t, slices.Collect(maps.Keys(causes)), slices.Collect(maps.Keys(chinese)))
	for cause, words := range causes {
		for english, translated := range map[string]string{words.message: chinese[cause].Message, words.fix: chinese[cause].Fix} {
			assert.Regexp(t, `\p{Han}`, translated, cause)
			assert.ElementsMatch(t, placeholder.FindAllString(english, -1), placeholder.FindAllString(translated, -1), cause)
		}
	}
}

func TestEveryCauseIsDiagnosedWithItsValues(t *testing.T) {
	ledger := Ledger{
		Keys:   []KeyUse{{ID: "one"}, {ID: "two"}},
		Inputs: []InputLedger{{Name: "in", Lag: new(int64(5000)), UntrustedProxy: &UntrustedProxy{}}},
		Outputs: []OutputLedger{
			{Name: "slow", Configured: true, Pending: 1, PendingSeconds: 60},
			{Name: "broken", Configured: true},
			{Name: "gone", Pending: 1},
		},
	}
	in, broken := &ledger.Inputs[0], &ledger.Outputs[1]
	in.Failing, in.Dead, in.Unmatched, broken.Failing, broken.Dead = true, 1, 1, true, 1

	found, kinds := map[string]bool{}, map[string]bool{}
	for _, around := range []circumstances{{}, {unready: errors.New("no room"), stopped: true, missingSince: time.Now()}} {
		ledger.diagnose(around)
		for _, problem := range ledger.Problems {
			found[problem.Cause], kinds[problem.Kind] = true, true
			assert.NotRegexp(t, placeholder, problem.Message+problem.Fix)
		}
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(causes)), slices.Collect(maps.Keys(found)))
	assert.ElementsMatch(t, ProblemKinds(), slices.Collect(maps.Keys(kinds)))
}

func TestAnErrorIsQuotedAsItIs(t *testing.T) {
	problem := newProblem("output_failing", facts{"name": "http", "error": "no {name} in 100%"})
	assert.Equal(t, "Output http is failing: no {name} in 100%", problem.Message)
}
