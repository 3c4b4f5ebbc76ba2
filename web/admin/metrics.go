package admin

import (
	"net/http"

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
		statusCollector(status),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type statusCollector func() Status

// Describe says nothing, since inputs, outputs and reasons are known only at a scrape.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (status statusCollector) Collect(out chan<- prometheus.Metric) {
	s := status()
	metrics{out, prometheus.Labels{"version": s.Version, "key_id": s.KeyID}}.gauge("info", "Always 1.", 1)
	metrics{out, nil}.counter("access_log_dropped_total", "Access lines that could not be written.", s.AccessLogDropped)
	for _, in := range s.Inputs {
		m := metrics{out, prometheus.Labels{"input": in.Name}}
		m.counter("input_accepted_total", "Events accepted.", in.Accepted)
		m.counter("input_routed_total", "Accepted events that went to an output.", in.Routed)
		m.counter("input_filtered_total", "Accepted events that the configuration left out.", in.Filtered)
		m.counter("input_unmatched_total", "Accepted events that no route matched.", in.Unmatched)
		m.gauge("input_dead", "Records set aside because they were no events.", in.Dead)
		m.health("input", in.Health)
		for reason, count := range in.Refused {
			metrics{out, prometheus.Labels{"input": in.Name, "reason": reason}}.counter("input_refused_total", "Requests turned away.", count)
		}
	}
	for _, output := range s.Outputs {
		m := metrics{out, prometheus.Labels{"output": output.Name}}
		m.counter("output_received_total", "Events received for the output.", output.Received)
		m.counter("output_delivered_total", "Events delivered, repeats included.", output.Delivered)
		m.counter("output_repeats_total", "Delivered events that the destination already held.", output.Repeats)
		m.gauge("output_pending", "Events waiting for delivery.", output.Pending)
		m.gauge("output_dead", "Events set aside as dead letters.", output.Dead)
		m.gauge("output_spool_bytes", "Size of the waiting events.", output.SpoolBytes)
		m.gauge("output_dead_bytes", "Size of the dead letters.", output.DeadBytes)
		m.health("output", output.Health)
	}
}

type metrics struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (m metrics) send(kind prometheus.ValueType, name, help string, value float64) {
	m.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("alogd_"+name, help, nil, m.labels), kind, value)
}

func (m metrics) counter(name, help string, value int64) {
	m.send(prometheus.CounterValue, name, help, float64(value))
}

func (m metrics) gauge(name, help string, value int64) {
	m.send(prometheus.GaugeValue, name, help, float64(value))
}

func (m metrics) health(side string, health pipeline.Health) {
	failing := int64(0)
	if health.Failing {
		failing = 1
	}
	m.gauge(side+"_failing", "1 from a failed attempt until one succeeds.", failing)
	m.counter(side+"_failures_total", "Failed attempts.", health.Failures)
}
