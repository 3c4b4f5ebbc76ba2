package admin

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/pipeline"
)

func scrapeMetrics(t *testing.T, handler http.Handler) string {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, reply.Code, reply.Body.String())
	return reply.Body.String()
}

func troubledStatus() Status {
	heartbeat := &pipeline.Heartbeat{At: time.UnixMilli(2500), Delay: 0.25}
	return Status{Ledger: pipeline.Ledger{
		Inputs: []pipeline.InputLedger{
			{Name: "kafka", Accepted: 9, Lag: new(int64(70)), Heartbeat: heartbeat, Refused: map[string]int64{"full": 2}}, {Name: "stray\xff"},
		},
		Outputs: []pipeline.OutputLedger{{Name: "http", Delivered: 5, PendingSeconds: 1.5, SpoolLimit: 100, Heartbeat: heartbeat, Health: pipeline.Health{Failing: true}}},
		Behind:  true, Problems: []pipeline.Problem{{Kind: pipeline.Full}, {Kind: pipeline.Dead}, {Kind: pipeline.Dead}},
	}}
}

func TestMetricsShowTheLedger(t *testing.T) {
	text := scrapeMetrics(t, metricsHandler(troubledStatus))
	for _, line := range []string{
		`alogd_ready 0`, `alogd_behind 1`, `alogd_problems{kind="dead"} 2`, `alogd_problems{kind="lag"} 0`,
		`alogd_input_accepted_total{input="kafka"} 9`, `alogd_input_lag{input="kafka"} 70`, `alogd_input_refused_total{input="kafka",reason="full"} 2`,
		`alogd_input_heartbeat_delay_seconds{input="kafka"} 0.25`, `alogd_output_heartbeat_timestamp_seconds{output="http"} 2.5`,
		`alogd_output_pending_seconds{output="http"} 1.5`, `alogd_output_spool_limit_bytes{output="http"} 100`, `alogd_output_failing{output="http"} 1`,
	} {
		assert.Contains(t, text, "\n"+line+"\n")
	}
}

func TestACounterNeverFalls(t *testing.T) {
	status := troubledStatus()
	handler := metricsHandler(func() Status { return status })
	scrapeMetrics(t, handler)
	status.Inputs[0].Accepted--
	assert.Contains(t, scrapeMetrics(t, handler), `alogd_input_accepted_total{input="kafka"} 9`)
}

func TestTheManualNamesEveryMetricAndProblem(t *testing.T) {
	manual, err := os.ReadFile("../../docs/operations.md")
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`# TYPE alogd_(?:input_|output_)?(\w+)`).FindAllStringSubmatch(scrapeMetrics(t, metricsHandler(troubledStatus)), -1) {
		assert.True(t, regexp.MustCompile("`\\w*"+match[1]+"[`{]").Match(manual), match[0])
	}
	for _, kind := range pipeline.ProblemKinds() {
		assert.True(t, bytes.Contains(manual, []byte("| `"+kind+"` |")), kind)
	}
}
