package service

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/registry"
	"anteroom/service/internal/domain/reload"
	"anteroom/service/internal/host/budget"
	"anteroom/service/internal/host/connections"
)

// Every label's value comes from a table in the program: never a tenant, a path or a client's text.
type metrics struct {
	registry   *prometheus.Registry
	factory    promauto.Factory
	requests   *prometheus.CounterVec
	durations  *prometheus.HistogramVec
	deliveries *prometheus.CounterVec
	reloads    *prometheus.CounterVec
	refused    prometheus.Gauge
}

func newMetrics() *metrics {
	all := prometheus.NewRegistry()
	all.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(all)
	m := &metrics{
		registry: all, factory: factory,
		requests: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "anteroom_http_requests_total", Help: "Requests, by row of the route table and HTTP status.",
		}, []string{"operation", "code"}),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "anteroom_http_request_duration_seconds", Help: "Time to answer a request.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10},
		}, []string{"operation"}),
		deliveries: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "anteroom_deliveries_total", Help: "Changes of refs, by outcome: delivered, lost (to another writer), refused or unknown.",
		}, []string{"kind", "outcome"}),
		reloads: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "anteroom_reloads_total", Help: "Reloads of the tenants file, by outcome: applied, unchanged or refused.",
		}, []string{"outcome"}),
		refused: factory.NewGauge(prometheus.GaugeOpts{Name: "anteroom_last_reload_refused", Help: "1 from a refused reload until one succeeds."}),
	}
	for _, outcome := range []reload.Outcome{reload.Applied, reload.Unchanged, reload.Refused} {
		m.reloads.WithLabelValues(string(outcome))
	}
	return m
}

func (m *metrics) reloaded(outcome reload.Outcome) {
	m.reloads.WithLabelValues(string(outcome)).Inc()
	if outcome == reload.Refused {
		m.refused.Set(1)
	} else {
		m.refused.Set(0)
	}
}

func (m *metrics) observe(operation string, status int, took time.Duration) {
	m.requests.WithLabelValues(operation, strconv.Itoa(status)).Inc()
	m.durations.WithLabelValues(operation).Observe(took.Seconds())
}

func (m *metrics) delivered(kind, outcome string) { m.deliveries.WithLabelValues(kind, outcome).Inc() }

func (m *metrics) watch(repositories *registry.Registry) {
	for state := range repositories.States() {
		m.factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "anteroom_repositories", Help: "Repositories, by state.", ConstLabels: prometheus.Labels{"state": string(state)},
		}, func() float64 { return float64(repositories.States()[state]) })
	}
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "anteroom_deliveries_pending", Help: "Pushes that their remote has not confirmed yet.",
	}, func() (pending float64) {
		for _, r := range repositories.All() {
			if r.Unsettled.Load() {
				pending++
			}
		}
		return pending
	})
}

func (m *metrics) watchBudget(b *budget.Budget, open *connections.Table) {
	gauge := func(name, help string, labels prometheus.Labels, value func() int64) {
		m.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(value()) })
	}
	gauge("anteroom_memory_limit_bytes", "The memory budget of the process.", nil, b.Limit)
	for use, value := range map[string]func() int64{
		"steps":    func() int64 { return b.Usage().StepBytes },
		"requests": func() int64 { return b.Usage().KeptBytes },
		"cache":    func() int64 { return b.Usage().CacheBytes },
	} {
		gauge("anteroom_memory_reserved_bytes", "What is lent out of the budget, by use.", prometheus.Labels{"use": use}, value)
	}
	gauge("anteroom_work_waiting", "Work that waits for memory or a processor.", nil, func() int64 { return int64(b.Usage().Waiting) })
	gauge("anteroom_connections", "Open connections.", nil, func() int64 { return int64(open.Len()) })
}

func (m *metrics) watchCertificate(expiry func() time.Time) {
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "anteroom_tls_certificate_expiry_timestamp_seconds", Help: "When the certificate being served expires.",
	}, func() float64 { return float64(expiry().Unix()) })
}

func (m *metrics) serve(*routeallow.Request, *identity.Caller) (projection.Response, error) {
	return projection.Delegate(promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})), nil
}
