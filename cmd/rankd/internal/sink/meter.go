package sink

import (
	"cmp"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Meter counts a sink's progress. It is safe for concurrent use.
type Meter struct {
	events, scannedRows, scans atomic.Int64
	// behindSince is the time of the oldest change that the target may lack, in Unix milliseconds, or 0.
	behindSince atomic.Int64
	// caughtUpAt is when the server last said that the sink has everything.
	caughtUpAt atomic.Int64
}

func (m *Meter) setBehindSince(milliseconds int64) { m.behindSince.Store(milliseconds) }

// setCaughtUp starts the lag if the sink stops being caught up, because it then sees no changes.
func (m *Meter) setCaughtUp(isCaughtUp bool) {
	if isCaughtUp {
		m.caughtUpAt.Store(time.Now().UnixMilli())
		m.behindSince.Store(0)
	} else {
		m.behindSince.CompareAndSwap(0, cmp.Or(m.caughtUpAt.Load(), time.Now().UnixMilli()))
	}
}

func (m *Meter) lag() time.Duration {
	if since := m.behindSince.Load(); since != 0 {
		return max(0, time.Since(time.UnixMilli(since)))
	}
	// A node that hangs says nothing, while the others take writes.
	if silence := time.Since(time.UnixMilli(m.caughtUpAt.Load())); silence > 2*pollTimeout {
		return silence
	}
	return 0
}

// Handler serves the metrics to Prometheus.
func (m *Meter) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	count := func(name, help string, counter *atomic.Int64) {
		options := prometheus.CounterOpts{Name: "rankd_sink_" + name + "_total", Help: help}
		registry.MustRegister(prometheus.NewCounterFunc(options, func() float64 { return float64(counter.Load()) }))
	}
	count("events", "Events of the feed that the sink has handled.", &m.events)
	count("scanned_rows", "Rows that scans have written.", &m.scannedRows)
	count("scans", "Scans that have ended.", &m.scans)
	lag := prometheus.GaugeOpts{Name: "rankd_sink_lag_seconds", Help: "The age of the oldest change that the target may lack."}
	registry.MustRegister(prometheus.NewGaugeFunc(lag, func() float64 { return m.lag().Seconds() }))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// logProgress logs a line every few seconds in which the sink did anything, until stop is called.
func (m *Meter) logProgress(log *slog.Logger) (stop func()) {
	const interval = 10 * time.Second
	m.setCaughtUp(false)
	ticker, stopped := time.NewTicker(interval), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for logged := int64(0); ; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			if events, rows := m.events.Load(), m.scannedRows.Load(); events+rows != logged {
				logged = events + rows
				log.Info("progress", "events", events, "scanned_rows", rows, "lag", m.lag().Round(time.Millisecond))
			}
		}
	}()
	return func() { close(stopped) }
}
