package replica

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Meter measures the lag, which is the age of the oldest part of the stream that has arrived and is not applied.
type Meter struct {
	mutex    sync.Mutex
	progress progress
	arrivals []arrival // the oldest first
}

type progress struct {
	// isFollowing is false while the import has no link or loads a snapshot. The lag is then unknown.
	isFollowing       bool
	received, applied int64 // offsets
	lag               time.Duration
}

// An arrival says that the stream up to an offset began to arrive at a time.
type arrival struct {
	offset int64
	at     time.Time
}

func (m *Meter) update(change func(*progress)) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	change(&m.progress)
}

func (m *Meter) start(offset int64) {
	m.update(func(p *progress) { *p, m.arrivals = progress{received: offset}, nil })
}

func (m *Meter) noteReceived(sizeBytes int) {
	const resolution, maxArrivals = 10 * time.Millisecond, 1 << 16
	m.update(func(p *progress) {
		p.received += int64(sizeBytes)
		if n := len(m.arrivals); n == maxArrivals || n > 0 && time.Since(m.arrivals[n-1].at) < resolution {
			m.arrivals[n-1].offset = p.received
		} else {
			m.arrivals = append(m.arrivals, arrival{p.received, time.Now()})
		}
	})
}

func (m *Meter) noteApplied(offset int64) {
	m.update(func(p *progress) {
		p.isFollowing, p.applied = true, offset
		for len(m.arrivals) > 0 && m.arrivals[0].offset <= offset {
			m.arrivals = m.arrivals[1:]
		}
	})
}

func (m *Meter) noteStopped() { m.update(func(p *progress) { p.isFollowing = false }) }

func (m *Meter) read() progress {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	p := m.progress
	if len(m.arrivals) > 0 {
		p.lag = time.Since(m.arrivals[0].at)
	}
	return p
}

// Handler serves the measurements to Prometheus.
func (m *Meter) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, value func(progress) float64) {
		options := prometheus.GaugeOpts{Namespace: "rankd", Subsystem: "import", Name: name, Help: help}
		registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 { return value(m.read()) }))
	}
	gauge("following", "1 if the snapshot is loaded and the source is connected.", func(p progress) float64 {
		if p.isFollowing {
			return 1
		}
		return 0
	})
	gauge("lag_seconds", "The age of the oldest write that has arrived and is not applied.", func(p progress) float64 { return p.lag.Seconds() })
	gauge("received_offset", "The replication offset that has arrived.", func(p progress) float64 { return float64(p.received) })
	gauge("applied_offset", "The replication offset that rankd has applied.", func(p progress) float64 { return float64(p.applied) })
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
