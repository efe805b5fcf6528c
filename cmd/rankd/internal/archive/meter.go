package archive

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Meter says how fresh an archive is. It is safe for concurrent use.
type Meter struct {
	gaps atomic.Int64
	// These are by the follower's own clock, in Unix milliseconds.
	currentAt, baseTakenAt atomic.Int64
}

func (m *Meter) start() { m.noteCurrent(0) }

// noteCurrent records that a restore would give every write that has been answered.
func (m *Meter) noteCurrent(baseAge time.Duration) {
	m.currentAt.Store(time.Now().UnixMilli())
	m.baseTakenAt.Store(time.Now().Add(-baseAge).UnixMilli())
}

// Handler serves the metrics to Prometheus.
func (m *Meter) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	age := func(name, help string, since *atomic.Int64) {
		options := prometheus.GaugeOpts{Name: "rankd_backup_" + name + "_seconds", Help: help}
		registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 { return time.Since(time.UnixMilli(since.Load())).Seconds() }))
	}
	age("lag", "The time since a restore would last have given every answered write.", &m.currentAt)
	age("base_age", "The age of the newest base.", &m.baseTakenAt)
	gaps := prometheus.CounterOpts{Name: "rankd_backup_gaps_total", Help: "The times that the log could not be continued."}
	registry.MustRegister(prometheus.NewCounterFunc(gaps, func() float64 { return float64(m.gaps.Load()) }))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
