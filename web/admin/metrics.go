package admin

import (
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/alogd/alogd/internal/pipeline"
)

// metricsHandler reads the ledger at each scrape, so that nothing is counted twice and the hot path pays nothing.
func metricsHandler(status func() Status) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&statusCollector{status: status, highest: map[string]int64{}},
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type statusCollector struct {
	status func() Status

	mu sync.Mutex
	// highest holds each counter's value so far. A count dips for a moment while events move between spools,
	// which Prometheus would take for a restart, and so for a burst the size of the whole count.
	highest map[string]int64
}

// Describe says nothing, since inputs, outputs and reasons are known only at a scrape.
func (*statusCollector) Describe(chan<- *prometheus.Desc) {}

func (c *statusCollector) Collect(out chan<- prometheus.Metric) {
	s := c.status()
	c.mu.Lock()
	defer c.mu.Unlock()
	all := metrics{out: out, highest: c.highest}
	all.with("version", s.Version).with("key_id", s.KeyID).gauge("info", "Always 1.", 1)
	all.counter("access_log_dropped_total", "Access lines that could not be written.", s.AccessLogDropped)
	problems := map[string]float64{}
	for _, problem := range s.Problems {
		problems[problem.Kind]++
	}
	for _, kind := range pipeline.ProblemKinds() {
		all.with("kind", kind).gauge("problems", "Problems that alogd status lists.", problems[kind])
	}
	all.flag("ready", "1 while new events can be stored.", problems[pipeline.Full] == 0)
	all.flag("behind", "1 while a problem keeps events out of their destinations.", s.Behind)
	for _, in := range s.Inputs {
		all.with("input", in.Name).input(in)
	}
	for _, output := range s.Outputs {
		all.with("output", output.Name).output(output)
	}
}

// metrics sends series that share their labels.
type metrics struct {
	out            chan<- prometheus.Metric
	highest        map[string]int64
	labels, values []string
}

func (m metrics) input(in pipeline.InputLedger) {
	m.counter("input_accepted_total", "Events accepted.", in.Accepted)
	m.counter("input_routed_total", "Accepted events that went to an output.", in.Routed)
	m.counter("input_filtered_total", "Accepted events that the configuration left out.", in.Filtered)
	m.gauge("input_unmatched", "Accepted events set aside because no route matched them.", float64(in.Unmatched))
	m.gauge("input_dead", "Records set aside because they were no events.", float64(in.Dead))
	if in.Lag != nil {
		m.gauge("input_lag", "Events that the broker still holds for the input.", float64(*in.Lag))
	}
	for reason, count := range in.Refused {
		m.with("reason", reason).counter("input_refused_total", "Requests turned away.", count)
	}
	m.stage("input", in.Configured, in.Heartbeat, in.Health)
}

func (m metrics) output(out pipeline.OutputLedger) {
	m.gauge("output_received", "Events delivered, pending or dead.", float64(out.Received))
	m.counter("output_delivered_total", "Events delivered, repeats included.", out.Delivered)
	m.counter("output_repeats_total", "Delivered events that the destination already held.", out.Repeats)
	m.gauge("output_pending", "Events waiting for delivery.", float64(out.Pending))
	m.gauge("output_pending_seconds", "How long the oldest pending event has waited.", out.PendingSeconds)
	m.gauge("output_dead", "Events set aside as dead letters.", float64(out.Dead))
	m.gauge("output_spool_bytes", "Size of the waiting events.", float64(out.SpoolBytes))
	m.gauge("output_spool_limit_bytes", "The setting spool.max_size.", float64(out.SpoolLimit))
	m.gauge("output_dead_bytes", "Size of the dead letters.", float64(out.DeadBytes))
	m.gauge("output_dead_limit_bytes", "The setting spool.dead_letter_size.", float64(out.DeadLimit))
	m.stage("output", out.Configured, out.Heartbeat, out.Health)
}

func (m metrics) stage(side string, configured bool, heartbeat *pipeline.Heartbeat, health pipeline.Health) {
	m.flag(side+"_configured", "0 for one that has left the configuration.", configured)
	m.flag(side+"_failing", "1 from a failed attempt until one succeeds.", health.Failing)
	m.counter(side+"_failures_total", "Failed attempts.", health.Failures)
	if heartbeat != nil {
		m.gauge(side+"_heartbeat_delay_seconds", "How long the last heartbeat took to get here.", heartbeat.Delay)
		m.gauge(side+"_heartbeat_timestamp_seconds", "When the last heartbeat to get here was made.", float64(heartbeat.At.UnixMilli())/1000)
	}
}

func (m metrics) with(label, value string) metrics {
	m.labels, m.values = append(slices.Clip(m.labels), label), append(slices.Clip(m.values), value)
	return m
}

func (m metrics) counter(name, help string, value int64) {
	series := fmt.Sprint(name, m.values)
	m.highest[series] = max(m.highest[series], value)
	m.send(prometheus.CounterValue, name, help, float64(m.highest[series]))
}

func (m metrics) gauge(name, help string, value float64) {
	m.send(prometheus.GaugeValue, name, help, value)
}

func (m metrics) flag(name, help string, set bool) {
	if set {
		m.gauge(name, help, 1)
	} else {
		m.gauge(name, help, 0)
	}
}

// send leaves out a series whose label is not UTF-8, as the name of a stray folder may be.
func (m metrics) send(kind prometheus.ValueType, name, help string, value float64) {
	if metric, err := prometheus.NewConstMetric(prometheus.NewDesc("alogd_"+name, help, m.labels, nil), kind, value, m.values...); err == nil {
		m.out <- metric
	}
}
